"""The Processing algorithms, one to a file, and the code they share."""
