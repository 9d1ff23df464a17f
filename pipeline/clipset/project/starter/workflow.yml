# Audits and verifies every dataset in params.yaml. It publishes nothing.
#
# Add two secrets in the repository's settings:
#   CLIPSET_ID_KEY    the line in .clipset/id.key
#   CLIPSET_PACKAGE   what pip installs clipset from, such as
#                     clipset[s3] @ git+https://example.org/clipset.git@COMMIT
# clipset is not on PyPI, so its name alone could install someone else's package.
#
# Footage that is not in git comes as clips from the DVC remote: run `dvc push` before `git push`.
# For a dataset with withheld answers, the log shows only cards/NAME/audit.json, which has none.
name: clipset

on: [push, pull_request]

permissions:
  contents: read

env:
  DVC_NO_ANALYTICS: "1"
  HF_HUB_DISABLE_TELEMETRY: "1"

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"

      - name: Install clipset
        env:
          CLIPSET_PACKAGE: ${{ secrets.CLIPSET_PACKAGE }}
        run: |
          pip install "${CLIPSET_PACKAGE:?Add this secret. The top of the workflow says how.}"

      - name: Get the clips
        env:
          # For an s3:// remote. Other kinds of remote have variables of their own.
          AWS_ACCESS_KEY_ID: ${{ secrets.AWS_ACCESS_KEY_ID }}
          AWS_SECRET_ACCESS_KEY: ${{ secrets.AWS_SECRET_ACCESS_KEY }}
        run: |
          if [ -n "$(dvc remote list)" ]; then
            dvc pull --force --allow-missing
          else
            echo "There is no DVC remote, so the sources must be in git, generated or downloadable."
          fi

      - name: Audit and verify
        env:
          CLIPSET_ID_KEY: ${{ secrets.CLIPSET_ID_KEY }}
          HF_TOKEN: ${{ secrets.HF_TOKEN }} # Only for a private or gated source.
        run: |
          : "${CLIPSET_ID_KEY:?Add this secret. The top of the workflow says how.}"
          clipset key
          names() {
            python -c "from clipset.project import Project
          print(*(name for name, it in Project.find().datasets.items() if $1))"
          }
          # Not `clipset build`, which would publish if hub.auto_push is set.
          check() {
            clipset fetch "$1" && clipset prepare "$1" && clipset audit "$1" &&
              clipset pack "$1" && clipset verify "$1"
          }
          open=$(names "not it.withheld")
          secret=$(names "it.withheld")
          for name in $open; do
            check "$name"
          done
          for name in $secret; do
            rm -f "cards/$name/audit.json"
            check "$name" >/dev/null 2>&1 && failed= || failed=yes
            cat "cards/$name/audit.json" || true
            if [ -n "$failed" ]; then
              echo "$name failed. To see why, run clipset build $name on your own machine."
              exit 1
            fi
          done
