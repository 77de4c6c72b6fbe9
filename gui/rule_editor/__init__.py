"""The dialog's tables of votes, survivor steps and a preset's fields."""
