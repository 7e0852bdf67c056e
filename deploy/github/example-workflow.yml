name: models
on: push

jobs:
  compile:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: ./deploy/github # from another repository: OWNER/smelt/deploy/github@COMMIT
        with:
          models: |
            tests/models/add/add.pbtxt
            tests/models/dense/model
          flags: --target=tflite
      - uses: actions/upload-artifact@v4
        with:
          name: models
          path: smelt-out
