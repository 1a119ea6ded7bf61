"""The kinds of analysis that `--method` names, each with its options, mathematics, part and words."""
