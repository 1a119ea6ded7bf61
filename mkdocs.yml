site_name: eigenlens
site_dir: build/site
strict: true
use_directory_urls: false # so that the pages open from a folder
exclude_docs: /scripts/
hooks: [docs/scripts/site_hooks.py]

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: readthedocs
  highlightjs: false # which would be fetched from elsewhere
extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight: { noclasses: true }
  - pymdownx.superfences
  - toc: { permalink: true }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            docstring_options: { warn_missing_types: false, warn_unknown_params: false }
            filters: ["!^_"]
            inherited_members: true
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_overloads: false
            show_source: false

nav:
  - index.md
  - Tutorial: tutorial.md
  - 中文教程: tutorial.zh-CN.md
  - Gallery:
      - gallery/index.md
      - gallery/measurements.md
      - gallery/thesis-index.md
      - gallery/rna-seq.md
      - gallery/single-cells.md
      - gallery/genotypes.md
      - gallery/spectra.md
      - gallery/embeddings.md
      - gallery/faces.md
  - Using it: [app.md, command.md, report.md, python.md, migrating.md, explain.md]
  - Your data:
      [recipes.md, genotypes.md, thesis.md, mixed.md, weights.md, series.md, missing-cells.md, batch-effects.md, large-data.md]
  - Other methods: [robust.md, kernel-pca.md, lda.md, autoencoder.md, eigenfaces.md, recommend.md, compress.md]
  - Reference:
      - reference/options.md
      - reference/python.md
      - reference/formats.md
      - reference/files.md
      - reference/understanding.md
      - reference/statistics.md
      - reference/accuracy.md
      - reference/model-file.md
      - reference/validation.md
  - benchmarks.md
  - Project: [CHANGELOG.md, CONTRIBUTING.md, architecture.md]
