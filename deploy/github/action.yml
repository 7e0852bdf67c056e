name: smelt
description: Compile machine-learning models, and keep smelt's cache between runs

inputs:
  models:
    description: Files, SavedModel folders or glob patterns, one a line
    required: true
  output-dir:
    description: The folder for the artifacts
    default: smelt-out
  flags:
    description: Flags of `smelt compile`, one a line, as --flag or --flag=value
    default: ""
  cache-size:
    description: The cache's limit
    default: 2G
  cache-key:
    description: Tells apart the caches of jobs that compile different things
    default: ""

outputs:
  results:
    description: The path of a file with one line of JSON for each model
    value: ${{ steps.compile.outputs.results }}

runs:
  using: composite
  steps:
    - id: identify
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action.sh" identify'
    - id: tool
      if: steps.identify.outputs.needed == 'true'
      uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/smelt-tool
        key: smelt-tool-${{ steps.identify.outputs.sources }}
    - if: steps.identify.outputs.needed == 'true'
      shell: bash
      run: '"$GITHUB_ACTION_PATH/action.sh" install'
    - if: steps.identify.outputs.needed == 'true' && steps.tool.outputs.cache-hit != 'true'
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/smelt-tool
        key: smelt-tool-${{ steps.identify.outputs.sources }}

    - uses: actions/cache/restore@v4
      with:
        path: ${{ runner.temp }}/smelt-cache
        key: smelt-cache-${{ github.job }}-${{ inputs.cache-key }}-
        restore-keys: smelt-cache-${{ github.job }}-${{ inputs.cache-key }}-
    - id: compile
      shell: bash
      # Through the environment, so that no input is read as shell code.
      env:
        INPUT_MODELS: ${{ inputs.models }}
        INPUT_OUTPUT_DIR: ${{ inputs.output-dir }}
        INPUT_FLAGS: ${{ inputs.flags }}
        SMELT_CACHE_SIZE: ${{ inputs.cache-size }}
      run: '"$GITHUB_ACTION_PATH/action.sh" compile'
    # A saved cache cannot be changed, so each gets a new key. One that gained nothing is not saved again.
    - if: always() && steps.compile.outputs.new != ''
      uses: actions/cache/save@v4
      with:
        path: ${{ runner.temp }}/smelt-cache
        key: smelt-cache-${{ github.job }}-${{ inputs.cache-key }}-${{ github.run_id }}-${{ steps.compile.outputs.new }}
