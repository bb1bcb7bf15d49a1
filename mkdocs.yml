site_name: fsteps
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            show_source: false
            show_root_toc_entry: false
            heading_level: 3
            separate_signature: true
            docstring_section_style: list
            docstring_options: {warn_unknown_params: false}
markdown_extensions: [tables, pymdownx.superfences, pymdownx.highlight]
nav:
  - index.md
  - preparing.md
  - choosing.md
  - real.md
  - studies.md
  - ubayfs.md
  - evaluation.md
  - large.md
  - dask.md
  - dashboard.md
  - from-r.md
  - Reference:
      - recipes.md
      - selection.md
      - saving.md
      - methods.md
      - performance.md
      - reference.md
      - extending.md
      - architecture.md
