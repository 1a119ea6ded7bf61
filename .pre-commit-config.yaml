# The tools are those of the active environment, so that they agree with .ci/run.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: ruff check --fix
        language: system
        types: [python]
      - id: ruff-format
        name: ruff format
        entry: ruff format
        language: system
        types: [python]
      - id: layers
        name: layers of imports
        entry: lint-imports
        language: system
        files: ^src/
        pass_filenames: false
