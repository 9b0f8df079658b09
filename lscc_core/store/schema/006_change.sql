-- The senses of a word that the linguist has edited. Each source of edges has its own.
CREATE TABLE senses (
    dataset_id INTEGER NOT NULL REFERENCES datasets ON DELETE CASCADE,
    source TEXT NOT NULL,
    word TEXT NOT NULL,
    -- JSON: each use's sense by the use's id, and the senses' names by their numbers.
    edits TEXT NOT NULL,
    PRIMARY KEY (dataset_id, source, word)
);

-- What a model measured of a use. The instrument is the model's file and the way it is asked.
CREATE TABLE profiles (
    use_id INTEGER NOT NULL REFERENCES uses ON DELETE CASCADE,
    instrument TEXT NOT NULL,
    valence REAL NOT NULL,
    substitutes TEXT NOT NULL,
    boundary REAL NOT NULL,
    vector BLOB NOT NULL,
    PRIMARY KEY (use_id, instrument)
);

-- A use of an older sense and one of a gained sense, and the comparison that asks about them.
CREATE TABLE typical_pairs (
    use1_id INTEGER NOT NULL REFERENCES uses ON DELETE CASCADE,
    use2_id INTEGER NOT NULL REFERENCES uses ON DELETE CASCADE,
    -- A hash of the model and the recipes.
    asked TEXT NOT NULL,
    comparison_id INTEGER NOT NULL UNIQUE REFERENCES comparisons ON DELETE CASCADE,
    PRIMARY KEY (use1_id, use2_id, asked)
);
CREATE INDEX typical_pairs_use2 ON typical_pairs (use2_id);

-- The comparison holds copies of the two sentences, which must not outlive their dataset.
CREATE TRIGGER typical_pair_deleted AFTER DELETE ON typical_pairs BEGIN
    DELETE FROM uses WHERE id IN (
        SELECT value FROM comparisons JOIN pairs ON pairs.id = pair_id,
        json_each(json_array(use1_id, use2_id)) WHERE comparisons.id = old.comparison_id);
END;

CREATE TRIGGER measured_use_changed AFTER UPDATE OF word, text, start, "end" ON uses
WHEN (old.word, old.text, old.start, old."end") IS NOT (new.word, new.text, new.start, new."end")
BEGIN
    DELETE FROM profiles WHERE use_id = old.id;
    DELETE FROM typical_pairs WHERE use1_id = old.id OR use2_id = old.id;
END;
