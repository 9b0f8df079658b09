-- AUTOINCREMENT throughout: an answer on its way to a deleted row must never land on a new one.
CREATE TABLE datasets (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    task TEXT NOT NULL,
    credit TEXT NOT NULL DEFAULT '',
    -- Triggers raise this whenever the dataset's ratings change. It keys the pages' caches.
    revision INTEGER NOT NULL DEFAULT 0,
    created_at TEXT NOT NULL DEFAULT (datetime('now'))
);

-- Uses and pairs without a dataset belong to a comparison.
CREATE TABLE uses (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    dataset_id INTEGER REFERENCES datasets ON DELETE CASCADE,
    word TEXT NOT NULL,
    text TEXT NOT NULL,
    start INTEGER,
    "end" INTEGER,
    -- Set until someone picks the span. A repeated word has its first occurrence meanwhile.
    flag TEXT CHECK (flag IN ('repeated', 'missing')),
    identifier TEXT,
    period TEXT,
    extra TEXT NOT NULL DEFAULT '{}'
);
CREATE INDEX uses_dataset ON uses (dataset_id, word);

CREATE TABLE pairs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    dataset_id INTEGER REFERENCES datasets ON DELETE CASCADE,
    word TEXT NOT NULL,
    use1_id INTEGER NOT NULL REFERENCES uses ON DELETE CASCADE,
    use2_id INTEGER NOT NULL REFERENCES uses ON DELETE CASCADE,
    extra TEXT NOT NULL DEFAULT '{}',
    -- A hash of the pair as imported. It knows the file's row again after the pair is corrected.
    origin BLOB,
    -- A corrected pair is a new row. It is listed in the place of the pair whose id this is.
    place INTEGER
);
CREATE INDEX pairs_dataset ON pairs (dataset_id);
CREATE INDEX pairs_use1 ON pairs (use1_id);
CREATE INDEX pairs_use2 ON pairs (use2_id);

CREATE VIEW pair_texts AS
SELECT pairs.id, pairs.dataset_id, pairs.word,
       a.text AS sentence1, a.start AS start1, a."end" AS end1,
       b.text AS sentence2, b.start AS start2, b."end" AS end2,
       coalesce(a.flag, b.flag) AS flag, pairs.extra
FROM pairs JOIN uses a ON a.id = use1_id JOIN uses b ON b.id = use2_id;
