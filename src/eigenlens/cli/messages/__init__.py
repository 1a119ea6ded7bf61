"""The command's errors and help in other languages.

As with gettext, the English sentence stays in the code and is the key. An error arrives with its values already in it,
so it is matched against the English templates of `zh/*.toml`, and the values are put into the Chinese ones.
"""
