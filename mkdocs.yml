site_name: evofeat
site_description: Evolve features with DEAP
use_directory_urls: false

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]

markdown_extensions:
  - pymdownx.superfences
  - tables
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            docstring_style: numpy
            docstring_options:
              warn_missing_types: false
            filters: ["!^_"]
            merge_init_into_class: true
            show_root_heading: true
            show_source: false

nav:
  - index.md
  - getting-started.md
  - Data:
      - corpora.md
      - tables.md
      - data-checks.md
  - Commands:
      - command-line.md
      - select.md
  - Front ends:
      - evolved-front-end.md
      - pretrained.md
      - filter-banks.md
      - plain-numpy.md
  - Selection:
      - wrapper.md
      - spea.md
  - Results:
      - evaluation.md
      - results.md
      - classifiers.md
      - models.md
  - Algorithms:
      - operators.md
      - paper-to-code.md
  - Measurements:
      - benchmarks.md
      - benchmarks-selection.md
      - benchmarks-operators.md
      - reproduction.md
  - API reference:
      - api/evofeat.md
      - api/results.md
      - api/data.md
      - api/algorithms.md
      - api/problems.md
  - architecture.md
  - glossary.md
