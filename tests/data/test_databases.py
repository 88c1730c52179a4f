import pickle

import audformat
import pandas as pd
import pytest

from evofeat import InputError, load_corpus
from evofeat.data.audio import Segment

FILES = ["a.wav", "b.wav", "c.wav"]


def add_table(database, table_id, index, split=None, **columns):
    if split:
        database.splits[split] = audformat.Split(split)
    table = database[table_id] = audformat.Table(index, split_id=split)
    for name, values in columns.items():
        table[name] = audformat.Column(scheme_id=name if name in database.schemes else None)
        table[name].set(values)


@pytest.fixture
def database():
    """A database with only the speakers, whose scheme is a miscellaneous table."""
    database = audformat.Database("example")
    database["speakers"] = audformat.MiscTable(pd.Index(["03", "08"], dtype="string", name="id"))
    database.schemes["speaker"] = audformat.Scheme("str", labels="speakers")
    database.schemes["emotion"] = audformat.Scheme(labels=["fear", "anger"])
    add_table(database, "files", audformat.filewise_index(FILES), speaker=["03", "08", "08"])
    return database


@pytest.mark.parametrize("storage_format", ["parquet", "csv"])
def test_joins_tables_by_file(tmp_path, database, storage_format):
    index = audformat.filewise_index(["b.wav", "a.wav"])
    add_table(database, "emotion", index, emotion=["fear", "anger"])
    database.save(str(tmp_path), storage_format=storage_format)
    for source in (tmp_path, tmp_path / "db.yaml", tmp_path / f"db.emotion.{storage_format}"):
        corpus = load_corpus(source)
        assert corpus.recordings == [tmp_path / "b.wav", tmp_path / "a.wav"]
        assert corpus.labels.to_dict("list") == {
            "emotion": ["fear", "anger"],
            "speaker": ["08", "03"],
        }
        assert set(corpus.label_files) == set(tmp_path.iterdir())


@pytest.mark.parametrize("has_complete_table", [False, True])
def test_reads_split_from_tables(tmp_path, database, has_complete_table):
    emotions = ["fear", "anger", "fear"]
    add_table(database, "part1", audformat.filewise_index(FILES[:2]), "train", emotion=emotions[:2])
    add_table(database, "part2", audformat.filewise_index(FILES[2:]), "test", emotion=emotions[2:])
    if has_complete_table:
        add_table(database, "emotion", audformat.filewise_index(FILES), emotion=emotions)
    database.save(str(tmp_path))
    assert load_corpus(tmp_path).labels.to_dict("list") == {
        "emotion": emotions,
        "speaker": ["03", "08", "08"],
        "split": ["train", "train", "test"],
    }


def test_segments_get_speaker_of_their_file(tmp_path, database):
    index = audformat.segmented_index(["b.wav", "b.wav"], ["0s", "1.5s"], ["1s", pd.NaT])
    add_table(database, "ratings", index, mood=["low", "high"])
    database.save(str(tmp_path))
    corpus = load_corpus(tmp_path)
    assert corpus.recordings == [
        Segment(tmp_path / "b.wav", 0, 1),
        Segment(tmp_path / "b.wav", 1.5),
    ]
    assert corpus.labels.to_dict("list") == {"mood": ["low", "high"], "speaker": ["08", "08"]}


def test_never_loads_pickled_table(tmp_path, database):
    database.save(str(tmp_path))
    other = pd.DataFrame({"speaker": ["other"]}, audformat.filewise_index(["a.wav"]))
    (tmp_path / "db.files.pkl").write_bytes(pickle.dumps(other))
    assert list(load_corpus(tmp_path).labels["speaker"]) == ["03", "08", "08"]
    (tmp_path / "db.files.parquet").unlink()
    with pytest.raises(InputError, match="'files' has no Parquet or CSV file"):
        load_corpus(tmp_path)


def test_rejects_python_object_in_header(tmp_path, database):
    database.save(str(tmp_path))
    with (tmp_path / "db.yaml").open("a") as header:
        header.write("description: !!python/object/apply:builtins.str [text]\n")
    with pytest.raises(InputError, match=r"db\.yaml.*ConstructorError"):
        load_corpus(tmp_path)


def test_reads_emodb_tables(shared):
    corpus = load_corpus(shared / "formats/audformat/db.emotion.csv")
    assert corpus.labels.iloc[0].to_dict() == {"emotion": "happiness", "speaker": "3"}
    assert [int(path.name[:2]) for path in corpus.paths] == list(map(int, corpus.labels["speaker"]))
