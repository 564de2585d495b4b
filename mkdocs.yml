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
      - coming-from.md
  - Guides:
      - interpreting.md
      - report.md
      - findings.md
      - text.md
      - targets.md
      - steering.md
      - samplers.md
      - diagnostics.md
      - posterior-study.md
      - likelihood.md
      - variants.md
      - scikit-learn.md
      - scale.md
  - From a spreadsheet:
      - command-line.md
      - predicting.md
      - wrong-labels.md
      - naming.md
      - data-files.md
  - Models:
      - lda.md
      - logistic-lda.md
      - supervised-lda.md
      - disc-lda.md
      - methods.md
  - Results:
      - results.md
      - papers.md
  - Reference:
      - api.md
      - guarantees.md
      - file-format.md
      - architecture.md
