name: usher
description: Checks Kyverno policies, applies them to manifests, and annotates the offending lines
inputs:
  policies:
    description: Files or folders of policies and exceptions, one a line
    required: true
  resources:
    description: Files or folders of manifests, one a line. Without any, the policies are only checked
    default: ""
  crds:
    description: Files or folders of CustomResourceDefinitions, one a line
    default: ""
  audit-warn:
    description: Whether the violation of an Audit rule is only a warning
    default: "false"
  sarif:
    description: A folder to write check.sarif and apply.sarif into, for code scanning
    default: ""
  binary:
    description: An usher to run. Without one, it is built from this action's source and cached
    default: ""
runs:
  using: composite
  steps:
  - id: source
    if: inputs.binary == ''
    shell: bash
    run: |
      cd "$GITHUB_ACTION_PATH"
      digest=$(find Cargo.toml Cargo.lock src deploy/chart -type f | sort | git hash-object --stdin-paths | git hash-object --stdin)
      echo "digest=$digest" >>"$GITHUB_OUTPUT"
  - id: cache
    if: inputs.binary == ''
    uses: actions/cache/restore@v4
    with:
      path: ${{ runner.temp }}/usher
      key: usher-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.digest }}
  - if: inputs.binary == '' && steps.cache.outputs.cache-hit != 'true'
    shell: bash
    run: |
      version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' "$GITHUB_ACTION_PATH/Cargo.toml")
      rustup run --install "$version" cargo install --locked --path "$GITHUB_ACTION_PATH" --root "$RUNNER_TEMP/usher"
  # Saved at once, since a job that finds a violation fails and would then save nothing.
  - if: inputs.binary == '' && steps.cache.outputs.cache-hit != 'true'
    uses: actions/cache/save@v4
    with:
      path: ${{ runner.temp }}/usher
      key: ${{ steps.cache.outputs.cache-primary-key }}
  - shell: bash
    # The inputs go through the environment, so that none is read as a command.
    env:
      POLICIES: ${{ inputs.policies }}
      RESOURCES: ${{ inputs.resources }}
      CRDS: ${{ inputs.crds }}
      AUDIT_WARN: ${{ inputs.audit-warn }}
      SARIF: ${{ inputs.sarif }}
      BINARY: ${{ inputs.binary }}
    run: |
      usher=${BINARY:-$RUNNER_TEMP/usher/bin/usher} status=0 policies=() crds=() resources=()
      while read -r path; do [[ -z $path ]] || policies+=("$path"); done <<<"$POLICIES"
      while read -r path; do [[ -z $path ]] || crds+=("--crd-paths=$path"); done <<<"$CRDS"
      while read -r path; do [[ -z $path ]] || resources+=("--resource=$path"); done <<<"$RESOURCES"
      judge() {
        "$usher" "$@" "${crds[@]}" --output-format=github -- "${policies[@]}" || status=1
        if [[ -n $SARIF ]]; then
          mkdir -p "$SARIF"
          "$usher" "$@" "${crds[@]}" --output-format=sarif -- "${policies[@]}" >"$SARIF/$1.sarif" 2>/dev/null || status=1
        fi
      }
      judge check
      if [[ ${#resources[@]} -gt 0 ]]; then
        [[ $AUDIT_WARN != true ]] || resources+=(--audit-warn)
        judge apply "${resources[@]}"
      fi
      exit "$status"
