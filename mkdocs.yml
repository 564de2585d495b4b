site_name: topyro
site_description: Supervised topic models on JAX and NumPyro
theme:
  name: readthedocs
  highlightjs: false
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            show_root_heading: true
            show_source: false
            heading_level: 3
            docstring_options:
              warn_missing_types: false
exclude_docs: "*.py"
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - Start:
      - index.md
      - other-packages.md
  - Guides:
      - text.md
      - targets.md
      - steering.md
      - interpreting.md
      - findings.md
      - report.md
      - command-line.md
      - data-files.md
      - scale.md
  - Bayesian work:
      - posterior.md
      - study.md
      - variants.md
  - How it works:
      - models.md
      - methods.md
      - results.md
  - Reference:
      - api.md
      - guarantees.md
      - file-format.md
      - architecture.md
