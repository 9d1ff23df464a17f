"""The card's results, read as a Markdown parser reads them."""

import json
import subprocess

import pytest
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from clipset.publish.gate import Contents
from tests.studio import NAME, Studio, contents

ODD = "a|b *c* <i>"
MARKUP = "```\n| x | y |\n# ![a](http://127.0.0.1/a.png) <script>1</script> <answer>no</answer>"


def parsed(card):
    return SyntaxTreeNode(MarkdownIt().enable("table").parse(card.split("\n---\n", 1)[1]))


def tables_in(card):
    """Each table's cells. The parser pads a short row and cuts a long one, so count them first."""
    source, tables = card.split("\n---\n", 1)[1].splitlines(), []
    found = [node for node in parsed(card).walk() if node.type == "table"]
    for table in found:
        lines = source[slice(*table.map)]
        assert all(line.startswith("|") and line.endswith("|") for line in lines), lines
        assert len({line.replace("\\|", "").count("|") for line in lines}) == 1, lines
        rows = (node for node in table.walk() if node.type == "tr")
        tables.append(
            [["".join(part.content for part in cell[0].children) for cell in row] for row in rows]
        )
    in_tables = sum(table.map[1] - table.map[0] for table in found)
    assert in_tables == sum(line.startswith("|") for line in source)
    return tables


def table_with(card, heading):
    header, *rows = next(table for table in tables_in(card) if heading in table[0])
    return {row[0]: dict(zip(header, row, strict=True)) for row in rows}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    studio = Studio(tmp_path_factory.mktemp("card"))
    for number in range(4):
        studio.video(f"take{number}.mp4")
    asked = (
        {"filename": f"take{n % 4}", "question": f"Is it {n}?", "answer": "yes" if n < 5 else "no"}
        | {"kind": ODD if n < 4 else "plain"}
        for n in range(8)
    )
    studio.ask(*asked, tags=["kind"]).until()
    ids = [q["question_id"] for q in sorted(studio.questions(), key=lambda q: q["question"])]
    paid = {"provider": "gemini", "fps": 2, "cost": 0.002, "modality": "video"}
    runs = [
        (["yes"] * 4 + [MARKUP, "unclear", "I see take1.mp4, so yes", "no"], {"model": ODD} | paid),
        (["yes", "no"], {"model": ODD, "ablation": "single_frame"} | paid),
        (["yes"] * 3, {"model": "few"}),
    ]
    lines = (
        json.dumps({"question_id": key, "response": reply} | fields)
        for replies, fields in runs
        for key, reply in zip(ids, replies, strict=False)
    )
    studio.run("score", NAME, studio.write("r.jsonl", "\n".join(lines)), "--save", "--partial")
    studio.until()
    return studio


def test_no_sentence_falls_into_a_table(built):
    assert [row[0] for row in next(t for t in tables_in(built.card()) if t[0][0] == "Tag")] == [
        "Tag",
        "kind",
    ]


def test_the_card_has_each_kind_of_result(built):
    card = built.card()
    main, run = table_with(card, "Rank")[ODD], table_with(card, "Provider")[ODD]
    assert (main["Accuracy"], main["Abstained"]) == ("62.5%", "12.5%")
    assert (main["Cost of 1,000"], run["Provider"], run["Frames a second"]) == (
        "$2.00",
        "gemini",
        "2",
    )
    assert table_with(card, "plain (n=4)")[ODD]["plain (n=4)"] == "25.0%"
    assert "<td>62.5%" in built.workspace.report.read_text()


def test_only_like_is_compared_with_like(built):
    card = built.card()
    assert table_with(card, "Rank")["few"]["Accuracy"] == "100.0% (partial: 3 of 8)"
    ablation = table_with(card, "Ablated")[ODD]
    assert ablation["Ablated"] == "50.0% (partial: 2 of 8)"
    assert ablation["Full run"] == "100.0% (partial: 2 of 8)"
    (plotted,) = Contents.cached(built.workspace.audited).model_tables
    assert {row.model: row.guesses.get("constant") for row in plotted.rows} == {ODD: None, "few": 1}
    assert 5 / 8 in [row.accuracy for row in plotted.references if row.kind == "constant"]


def test_a_quoted_reply_stays_text_and_names_no_file(built):
    nodes = list(parsed(built.card()).walk())
    assert " ".join(MARKUP.split()) + "\n" in [n.content for n in nodes if n.type == "fence"]
    assert {n.attrs["src"] for n in nodes if n.type == "image"} == {"preview.jpg", "results.png"}
    assert not [node for node in nodes if node.type.startswith("html")]
    assert "take1" not in built.card() and built.card().count("The model replied") == 2


def test_the_card_names_the_commit_at_which_its_content_was_first_built(studio):
    def git(*words):
        command = ["git", "-c", "user.name=a", "-c", "user.email=a@example.org", *words]
        return subprocess.run(command, cwd=studio.root, check=True, capture_output=True, text=True)

    def commit():
        git("add", "-A")
        git("commit", "-m", "Work")
        return git("rev-parse", "HEAD").stdout.strip()

    studio.labelled(2).write(".gitignore", "/raw\n/prepared\n/videos\n")
    git("init")
    studio.until()
    assert "Built from" not in studio.card()
    first = commit()
    studio.run("pack", NAME)
    release = contents(studio.release)
    assert f"commit `{first}` of its project." in studio.card()
    second = commit()
    studio.run("pack", NAME)
    assert contents(studio.release) == release
    studio.run("verify", NAME)
    studio.set(title="Other").until()
    assert f"`{second}` of its project, with changes that were not yet committed" in studio.card()
    studio.set(title=None).until()
    assert contents(studio.release) == release


def test_a_stranger_ranks_a_model_against_the_published_runs(built, tmp_path):
    def table(*arguments):
        rows = built.run("table", built.release, *arguments, "--json").json()["rows"]
        return {row["model"]: {key: row[key] for key in ("n", "accuracy", "rank")} for row in rows}

    lines = ({"question_id": q["question_id"], "response": q["answer"]} for q in built.questions())
    (new := tmp_path / "new.jsonl").write_text("\n".join(map(json.dumps, lines)))
    ranked = table(new, "--with-published")
    assert ranked == table(new, built.root / "r.jsonl") and ranked.keys() == {"new", ODD, "few"}
    assert "take1" not in (built.release / "marks.jsonl").read_text()
