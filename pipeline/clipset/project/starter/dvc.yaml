# Five stages for each dataset in params.yaml. They are listed last to first, so that DVC finishes
# one dataset before it starts the next.
#
# `fetch` always runs, and writes a fingerprint of each later stage's inputs. `persist` stops DVC
# from deleting an output before its stage runs. The `shared` ones are what `dvc push` carries;
# they name your files, so the remote must be private.
stages:
  push:
    foreach: ${datasets}
    do:
      cmd: clipset push ${key} --auto
      deps:
        - raw/${key}/inputs/push.json
        - prepared/${key}/release/release.json
      outs:
        - prepared/${key}/receipt.json: &index {cache: false, persist: true}
        - prepared/${key}/history: &shared {persist: true}

  pack:
    foreach: ${datasets}
    do:
      cmd: clipset pack ${key}
      deps:
        - raw/${key}/inputs/pack.json
        - cards/${key}/audit.json
      outs:
        - prepared/${key}/release: *shared
        - prepared/${key}/withheld.json: *shared
        - prepared/${key}/packed-from.json: *shared
        - cards/${key}/README.md: *index

  audit:
    foreach: ${datasets}
    do:
      cmd: clipset audit ${key}
      deps:
        - raw/${key}/inputs/audit.json
        - prepared/${key}/ledger.jsonl
      outs:
        - prepared/${key}/report.html: *shared
        - cards/${key}/audit.json: *index
      metrics:
        - cards/${key}/metrics.json: *index

  prepare:
    foreach: ${datasets}
    do:
      cmd: clipset prepare ${key}
      deps:
        - raw/${key}/inputs/prepare.json
      outs:
        - prepared/${key}/ledger.jsonl: *shared
        - prepared/${key}/bundles: *shared

  fetch:
    foreach: ${datasets}
    do:
      cmd: clipset fetch ${key}
      always_changed: true
      outs:
        - raw/${key}/inputs/prepare.json: *index
        - raw/${key}/inputs/audit.json: *index
        - raw/${key}/inputs/pack.json: *index
        - raw/${key}/inputs/push.json: *index
