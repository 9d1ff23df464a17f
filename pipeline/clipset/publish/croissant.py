"""croissant.json, with the Responsible AI and provenance fields."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from datasets import Features, List

from clipset.building.rows import attribution
from clipset.publish.card import About, limitations
from clipset.publish.gate import PublicRecord
from clipset.publish.shards import (
    FIELDS,
    FLAG,
    IMAGE,
    NUMBER,
    TEXT,
    VIDEO,
    WHOLE_NUMBER,
    features_of,
    question_features,
)
from clipset.records import Row
from clipset.records.licenses import Catalogue
from clipset.records.settings import Dataset
from clipset.release.info import ReleaseInfo

CROISSANT_TERMS = (
    "citeAs", "column", "containedIn", "equivalentProperty", "extract", "field", "fileObject",
    "fileProperty", "fileSet", "format", "includes", "isLiveDataset", "jsonPath", "key", "md5",
    "parentField", "path", "recordSet", "references", "regex", "repeated", "replace",
    "samplingRate", "separator", "source", "subField", "transform", "arrayShape", "isArray",
)  # fmt: skip
CONTEXT = {
    "@language": "en",
    "@vocab": "https://schema.org/",
    "sc": "https://schema.org/",
    "cr": "http://mlcommons.org/croissant/",
    "rai": "http://mlcommons.org/croissant/RAI/",
    "prov": "http://www.w3.org/ns/prov#",
    "dct": "http://purl.org/dc/terms/",
    "conformsTo": "dct:conformsTo",
    "data": {"@id": "cr:data", "@type": "@json"},
    "examples": {"@id": "cr:examples", "@type": "@json"},
    "dataType": {"@id": "cr:dataType", "@type": "@vocab"},
    **{term: f"cr:{term}" for term in CROISSANT_TERMS},
}
RESPONSIBLE_AI = {
    "rai:dataCollection": "Collection",
    "rai:dataUseCases": "Uses",
    "rai:dataBiases": "Biases",
    "rai:personalSensitiveInformation": "Sensitive content",
    "rai:dataSocialImpact": "Social impact",
    "rai:dataReleaseMaintenancePlan": "Maintenance",
}
DATA_TYPES = [
    (TEXT, "sc:Text"),
    (NUMBER, "sc:Float"),
    (WHOLE_NUMBER, "sc:Integer"),
    (FLAG, "sc:Boolean"),
    (IMAGE, "sc:ImageObject"),
    (FIELDS["frames"], "sc:ImageObject"),
    (VIDEO, "sc:VideoObject"),
    (List(TEXT), "sc:Text"),
    (List(NUMBER), "sc:Float"),
    (List(WHOLE_NUMBER), "sc:Integer"),
]
UNSTATED = "Not stated by the author."
PARQUET = "application/x-parquet"


def describe(
    info: ReleaseInfo,
    dataset: Dataset,
    contents: PublicRecord,
    about: About,
    shards: dict[str, str],
    published: str | None = None,
) -> dict[str, Any]:
    repo = dataset.hub.repo
    # Without a repository the files have no address but the one beside this file.
    home = f"https://huggingface.co/datasets/{repo}/resolve/v{info.version}/" if repo else ""
    all_terms = sorted(contents.terms, key=attribution)
    tables: list[tuple[str, str, Features, Sequence[Row]]] = [
        ("clips", "data", features_of(info, contents.rows[0])["default"], contents.rows),
        (
            "questions",
            "questions",
            question_features(info.tags, contents.questions[0]),
            contents.questions,
        ),
    ]
    distribution: list[dict[str, Any]] = []
    record_sets = []
    for name, folder, columns, rows in tables:
        table_shards = {
            path: sha256 for path, sha256 in shards.items() if path.startswith(f"{folder}/")
        }
        if table_shards:
            described, container = _files(folder, table_shards, home)
            distribution += described
            fields = _fields(name, columns, rows, container)
            record_sets.append(
                {"@type": "cr:RecordSet", "@id": name, "name": name, "field": fields}
            )
    if any("containedIn" in entry for entry in distribution):
        distribution.append(
            {
                "@type": "cr:FileObject",
                "@id": "repository",
                "name": "repository",
                "contentUrl": f"https://huggingface.co/datasets/{repo}/tree/v{info.version}",
                "encodingFormat": "git+https",
                # The format asks for a checksum here, though a repository has none.
                "sha256": "main",
            }
        )
    credits = list(dict.fromkeys(terms.credit or terms.source for terms in all_terms))
    creators = (
        [dataset.creator] if dataset.creator else [repo.partition("/")[0]] if repo else credits
    )
    questions = " ".join(task.question for task in info.tasks.values())
    return {
        "@context": CONTEXT,
        "@type": "sc:Dataset",
        "conformsTo": "http://mlcommons.org/croissant/1.1",
        "name": info.name,
        "alternateName": info.title,
        "description": about.introduction or f"An evaluation set. {questions}",
        "version": info.version,
        "creator": [{"@type": "sc:Organization", "name": name} for name in creators],
        **({"datePublished": published} if published else {}),
        "license": Catalogue(dataset.licenses)[info.license].url or info.license,
        **({"url": f"https://huggingface.co/datasets/{repo}"} if repo else {}),
        "citeAs": f"{info.title}, version {info.version}",
        **{key: about.section(title) or UNSTATED for key, title in RESPONSIBLE_AI.items()},
        "rai:dataLimitations": " ".join(limitations(contents)) or "The audit found none.",
        "rai:hasSyntheticData": any(terms.generated for terms in all_terms),
        "prov:wasDerivedFrom": list(
            dict.fromkeys(terms.url or attribution(terms) for terms in all_terms)
        ),
        "prov:wasGeneratedBy": f"clipset {info.tools['clipset']}",
        "distribution": distribution,
        "recordSet": record_sets,
    }


def _files(folder: str, shards: dict[str, str], home: str) -> tuple[list[Row], Row]:
    """The Croissant entries of a table's shards, and the reference to them for its fields."""
    described: list[Row] = [
        {
            "@type": "cr:FileObject",
            "@id": name,
            "name": name,
            "contentUrl": home + name,
            "encodingFormat": PARQUET,
            "sha256": sha256,
        }
        for name, sha256 in shards.items()
    ]
    # One shard can be read with its checksum verified; several need a file set, which has none.
    if len(shards) == 1:
        return described, {"fileObject": {"@id": next(iter(shards))}}
    name = "shards" if folder == "data" else f"{folder}-shards"
    file_set = {
        "@type": "cr:FileSet",
        "@id": name,
        "name": name,
        "encodingFormat": PARQUET,
        "includes": f"{folder}/*.parquet",
        **({"containedIn": {"@id": "repository"}} if home else {}),
    }
    return [*described, file_set], {"fileSet": {"@id": name}}


def _fields(table: str, columns: Features, rows: Sequence[Row], container: Row) -> list[Row]:
    fields = []
    for name, kind in columns.items():
        data_type = next((data_type for known, data_type in DATA_TYPES if known == kind), None)
        if data_type and any(row[name] not in (None, []) for row in rows):
            source = container | {"extract": {"column": name}}
            if data_type.endswith("Object"):
                source["transform"] = {"jsonPath": "bytes"}
            fields.append(
                {
                    "@type": "cr:Field",
                    "@id": f"{table}/{quote(name)}",
                    "dataType": data_type,
                    "source": source,
                    # Croissant's own reader looks only at `repeated`, the older of these two keys.
                    **({"isArray": True, "repeated": True} if isinstance(kind, List) else {}),
                }
            )
    return fields
