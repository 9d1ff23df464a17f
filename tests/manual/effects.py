"""What each command of the manual must print and make."""

import re

SCORED = r"accuracy +\d+\.\d%"
CALLED = r"\b[1-9]\d* calls? answered, \d+ resumed, 0 failed"
SERVED = r"[1-9]\d* \w+ (to grade )?at http://127\.0\.0\.1:\d+/"
# A command with some of its flags: a pattern that it prints, then the files that it makes.
# The first entry that fits a command is used.
EFFECTS = {
    "init": (r"Made the dataset", "{0}/params.yaml", "{0}/dvc.yaml"),
    "build": (r"\d is built", "prepared/*/release/manifest.jsonl", "prepared/*/report.html"),
    "fetch": (r"\d+ clips from \d+ videos|nothing new to fetch",),
    "prepare": (r"[1-9]\d* clips \(\d+ cut", "prepared/{0}/media/*/video.mp4"),
    "audit": (r"pass +scoring", "cards/{0}/audit.json"),
    "find": (r"Added [1-9]\d* rows?", "labels/{0}/labels.csv"),
    "repair": (r"No shortcut is certain|as many at random",),
    "write": (SERVED,),
    "draft": (r"Added 6 drafts", "labels/{0}/written.csv"),
    "derive": (r"Added [1-9]\d* questions", "labels/{0}/written.csv"),
    "grade --adjudicate": (r"There are no disagreements",),
    "grade --to": (r"index\.html",),
    "grade --model": (r"0 failed.*The sheet has \d+ provisional labels",),
    "grade": (SERVED,),
    "agree --write": (r"The sheet has [1-9]\d* settled labels", "labels/{0}/answers.csv"),
    "agree": (r"100\.0% agreement on 4 clips",),
    "eval --out": (rf"{SCORED}.*{CALLED}",),
    "eval": (rf"{SCORED}.*{CALLED}", "runs/{0}/*.jsonl"),
    "baseline": (r"accuracy +50\.0%", "runs/{0}/always-yes.jsonl"),
    "score --totals": (r"\AAccuracy: 50% on 4 questions",),
    "score --save": (SCORED, "scores/{0}/*.*"),
    "score": (SCORED,),
    "judge --grader": (r"Does the reply give the true answer",),
    "judge": (rf"judged accuracy +100\.0%.*{CALLED}", "scores/{0}/verdicts/*"),
    "vet --model": (rf"Answered blind: \d of \d.*{CALLED}", "runs/{0}/vetting/*"),
    "vet --write": (r"The next build tags them", "labels/{0}/vetted.csv"),
    "vet": (r"Suspect labels: \d of \d",),
    "table latex": (r"\\begin\{table\}.*large.* & 4 & .*\\end\{table\}",),
    "table": (r"\| Model \| n \| Accuracy .*\| Chance \| \d \|",),
    "env": (r"README\.md has the command to run it",),
    "preview": (r"Drew \w+\.png",),
    "report": (r"Wrote \S+\.html",),
    "verify --replies": (r"pass +replies +There is one reply to each of 4",),
    "verify": (r"pass +checksums.*pass +provenance",),
    "provenance": (r"footage +CC\S+ +\w+ +4",),
    "diff": (r"0 added|[Nn]o (change|differ)",),
    "overlap": (r"4 of 4",),
    "push --dry-run": (r"upload +manifest\.jsonl.*Dry run:",),
    "push --purge": (r"Purged 0 files from the Hub",),
    "push": (r"Pushed \S+ to \S+ as v1\.0\.0 .* and read commit \w{40} back",),
    "key": (r"has the fingerprint [0-9a-f]{16}",),
    "locate": (r"'footage' is read from \S+/videos\.",),
    "space": (r"\d [kMG]?B",),
}
FLAGS_THAT_NAME_A_RESULT = ("--out", "--to", "--figure")


def check(words, printed, here):
    _, command, *arguments = words
    fitting = (
        effect
        for typed, effect in EFFECTS.items()
        if typed.split()[0] == command and set(typed.split()[1:]) <= set(arguments)
    )
    effect = next(fitting, None)
    assert effect, f"Say in EFFECTS what {words} prints and makes."
    pattern, *made = effect
    assert re.search(pattern, printed, re.DOTALL), f"{words} printed:\n{printed}"
    made = [name.format(*arguments) for name in made]
    made += [words[words.index(flag) + 1] for flag in FLAGS_THAT_NAME_A_RESULT if flag in words]
    for name in made:
        assert any(path.stat().st_size for path in here.glob(name)), f"{words} made no {name}"
