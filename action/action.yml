name: Upload results to lastgood
description: Enters a night's results in the ledger, bisects what turned red, and writes the job summary.
inputs:
  url:
    description: The service's address.
    required: true
  token:
    description: A token with the submit scope.
    required: true
  path:
    description: A folder of logs, benchmark CSVs or JUnit XML, or one such file.
    required: true
  commits:
    description: The pair that was tested, as REPO=REV, one to a line.
    required: true
  hardware:
    description: The card that ran the tests, and its driver if that matters, such as pvc or bmg-lts.
    default: ""
  variant:
    description: How they were run, such as dynamic or cpp_wrapper+dynamic.
    default: ""
  strict:
    description: Set it to true to fail the step when nothing is entered, or a file of results cannot be read.
    default: "false"
  case:
    description: What the files do not say, as NAME=VALUE, one to a line. The names are those of a case, such as device.
    default: ""
runs:
  using: composite
  steps:
    - name: Upload results
      shell: bash
      # Inputs go through the environment, so that none is ever read as shell code.
      env:
        LASTGOOD_URL: ${{ inputs.url }}
        LASTGOOD_TOKEN: ${{ inputs.token }}
        RESULTS: ${{ inputs.path }}
        COMMITS: ${{ inputs.commits }}
        HARDWARE: ${{ inputs.hardware }}
        VARIANT: ${{ inputs.variant }}
        STRICT: ${{ inputs.strict }}
        CASE: ${{ inputs.case }}
      run: bash "$GITHUB_ACTION_PATH/upload.sh"
