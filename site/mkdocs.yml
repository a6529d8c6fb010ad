site_name: Warpwright
site_description: Readable, verified CUDA kernels from a short YAML spec
site_dir: ../build/site
hooks: [hook.py]
extra_css: [assets/manual.css]
extra_javascript: [assets/search.js]
theme:
  name: material
  font: false
  features: [content.code.copy, navigation.footer, navigation.sections, navigation.tabs, toc.integrate]
  palette:
    - media: "(prefers-color-scheme: light)"
      primary: blue grey
      toggle: {icon: material/weather-night, name: Dark}
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: blue grey
      toggle: {icon: material/weather-sunny, name: Light}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [../generator]
          options:
            show_root_heading: true
            show_root_full_path: false
            show_attribute_values: false
            show_bases: false
            show_labels: false
            show_source: false
markdown_extensions:
  - attr_list
  - pymdownx.details
  - pymdownx.highlight: {line_spans: line}
  - pymdownx.superfences
  - toc: {permalink: true}
validation:
  anchors: warn
  omitted_files: warn
  unrecognized_links: warn
not_in_nav: |
  source/
  catalogue/
nav:
  - Quick start: index.md
  - Learn:
      - Overview: learn/index.md
      - First steps:
          - learn/first-kernel.md
          - learn/warps.md
          - learn/memory.md
          - learn/measuring.md
      - On the FP32 units:
          - learn/naive.md
          - learn/coalesced.md
          - learn/tiled.md
          - learn/padded.md
          - learn/blocked.md
          - learn/occupancy.md
          - learn/warp-tiled.md
          - learn/double-buffered.md
          - learn/multistage.md
      - On tensor cores:
          - learn/wmma.md
          - learn/mma-sync.md
          - learn/ldmatrix.md
          - learn/swizzled.md
          - learn/mma.md
          - learn/fp64.md
      - On Hopper:
          - learn/tma.md
          - learn/mbarriers.md
          - learn/descriptors.md
          - learn/wgmma.md
          - learn/epilogues.md
          - learn/pingpong.md
          - learn/waves.md
          - learn/split-tf32.md
      - Other kernels:
          - learn/reduction.md
          - learn/rows.md
          - learn/backward.md
          - learn/gemv.md
          - learn/convolution.md
          - learn/groups.md
          - learn/quantised.md
          - learn/spmv.md
          - learn/trsm.md
      - Attention:
          - learn/attention.md
          - learn/online.md
          - learn/attention-mma.md
          - learn/attention-hopper.md
          - learn/overlapped.md
          - learn/attention-backward.md
      - Aside:
          - learn/banks.md
          - learn/slower.md
          - learn/glossary.md
  - Guides:
      - Using:
          - Writing a spec: spec.md
          - Formulas: formulas.md
          - Recipes: recipes.md
          - Calling a function: calling.md
          - Gradients: gradients.md
          - PyTorch and other libraries: pytorch.md
          - Training models: models.md
          - C, C++ and lessons: export.md
          - Tuning: tuning.md
          - Profiling: profiling.md
          - The emulator: emulator.md
      - Operations:
          - The GEMM ladder: ladder.md
          - Hopper's GEMM schedules: hopper.md
          - Grouped products: grouped.md
          - Quantised products: quantised.md
          - Row kernels: rows.md
          - Reductions and GEMV: reductions.md
          - Attention: attention.md
          - Convolution: convolution.md
          - Sparse products: sparse.md
          - Triangular and dense solves: solvers.md
      - Extending:
          - Your own kernel: custom-kernels.md
          - The device library: device-library.md
          - Adding an algorithm or an op: extending.md
          - Architecture: architecture.md
  - Catalogue:  # the hook adds a page for each function
      - catalogue/index.md
  - Benchmarks:
      - Results: benchmarks.md
      - Every timing: timings.md
      - Verifying and timing: method.md
  - Reference:
      - Commands: commands.md
      - Spec keys: keys.md
      - Python: python.md
      - Device headers: headers.md
  - Limits: limits.md
