site_name: affectkit
# Pages link to each other as files, so the site also opens from a disk.
use_directory_urls: false
exclude_docs: |
  *.py
  __pycache__/
not_in_nav: repository/
hooks: [docs/hooks.py]

theme:
  name: readthedocs
  highlightjs: false # It would come from the network.
  navigation_depth: 2
extra_css: [site.css]

markdown_extensions:
  - pymdownx.superfences
  - pymdownx.highlight: { noclasses: true }
  - toc:
      permalink: true
      toc_depth: 2
      # The same anchors as where the pages are read in the repository.
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            force_inspection: true # Signatures and docstrings are completed on import.
            docstring_section_style: list
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            separate_signature: true
            members_order: source
            filters: ["!^_"]

validation:
  anchors: warn
  absolute_links: warn
  unrecognized_links: warn

# A page that is not listed here appears under "More".
nav:
  - Overview: index.md
  - Start:
      - install.md
      - An EEG cap: labs/eeg-cap.md
      - A wristband: labs/wristband.md
      - An eye tracker: labs/eye-tracker.md
      - your-recordings.md
      - Designing a study: design.md
      - python.md
      - glossary.md
  - Studies:
      - studies.md
      - traces.md
      - tables.md
      - checking.md
  - Signals:
      - eeg-files.md
      - eeg-cleaning.md
      - eeg-features.md
      - gaze-files.md
      - gaze-events.md
      - gaze-features.md
      - face.md
      - wearables.md
      - pictures.md
  - Scoring:
      - evaluating.md
      - verdict.md
      - report.md
      - compare.md
      - across-studies.md
  - Models:
      - The default, auto: models/auto.md
      - models/attgraph.md
      - models/ictd.md
      - models/emfnn.md
      - models/emotrans.md
      - models/gazetrait.md
      - models/baselines.md
      - training.md
      - own-network.md
  - Benchmarks:
      - datasets.md
      - reproduce.md
  - In use:
      - using-a-model.md
      - live.md
      - large-studies.md
      - responsible-use.md
  - Measured:
      - scores.md
      - validity.md
      - performance.md
  - Reference:
      - commands.md
      - api.md
      - architecture.md
      - repository/CHANGELOG.md
