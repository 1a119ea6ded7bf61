"""Everything that plugs in, by name. Each is imported only when it is needed, so this file must not import NumPy."""

# Readers, in the order in which they are asked whether they recognise a file.
FORMATS: dict[str, str] = {}

# Steps of preparation, in the order in which they run. A model file stores each under its name.
STEPS: dict[str, str] = {}

# What --method names.
METHODS: dict[str, str] = {}
