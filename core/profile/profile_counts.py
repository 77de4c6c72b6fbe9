"""The counts that a dry run returns, with their titles."""

COUNTS = {
    "INPUT_COUNT": "Records read",
    "PAIR_COUNT": "Pairs to compare",
    "ABSORBED_COUNT": "Records to absorb",
    "REVIEW_COUNT": "Review cases",
    "IN_REVIEW_COUNT": "Records in review",
    "REFUSAL_COUNT": "Limits that would stop the run",
    "WARNING_COUNT": "Warnings about the rules",
    "ESTIMATED": "1 if the counts come from a sample, 0 if they are exact",
}
LEARNT = {
    "DECIDED_PAIR_COUNT": "Decided pairs that the rules compare",
    "CHANGE_COUNT": "Changes that the decisions suggest",
    "PRECISION": "The proposal's precision on decisions that it did not learn from",
    "RECALL": "The proposal's recall on those decisions",
}
