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
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - Tutorial: index.md
  - scikit-learn.md
  - Models:
      - logistic-lda.md
      - disc-lda.md
      - variants.md
  - Inference:
      - methods.md
      - samplers.md
      - diagnostics.md
      - posterior-study.md
      - scale.md
  - From a file to a report:
      - command-line.md
      - predicting.md
      - wrong-labels.md
      - naming.md
      - data-files.md
      - text.md
      - interpreting.md
      - report.md
      - findings.md
  - Results:
      - results.md
      - papers.md
  - Reference:
      - guarantees.md
      - file-format.md
      - api.md
      - architecture.md
