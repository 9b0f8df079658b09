CREATE TABLE comparisons (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    pair_id INTEGER NOT NULL REFERENCES pairs ON DELETE CASCADE,
    created_at TEXT NOT NULL DEFAULT (datetime('now'))
);
CREATE INDEX comparisons_pair ON comparisons (pair_id);

CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    dataset_id INTEGER REFERENCES datasets ON DELETE CASCADE,
    comparison_id INTEGER REFERENCES comparisons ON DELETE CASCADE,
    task TEXT NOT NULL,
    method TEXT NOT NULL,
    swapped INTEGER NOT NULL,
    model TEXT NOT NULL,
    source TEXT NOT NULL,
    model_hash TEXT NOT NULL,
    recipe TEXT NOT NULL,
    -- A hash of the model's hash and the recipe: change either and it is another run.
    fingerprint TEXT NOT NULL,
    state TEXT NOT NULL CHECK
        (state IN ('queued', 'running', 'paused', 'cancelled', 'failed', 'done')),
    -- The process that has taken the run.
    worker TEXT,
    error TEXT,
    placement TEXT,
    seconds REAL NOT NULL DEFAULT 0,
    -- The samples that a live comparison has written so far.
    drafts TEXT,
    created_at TEXT NOT NULL DEFAULT (datetime('now')),
    UNIQUE (dataset_id, fingerprint)
);
CREATE INDEX runs_comparison ON runs (comparison_id);
CREATE INDEX runs_state ON runs (state);

CREATE TABLE run_pairs (
    run_id INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    pair_id INTEGER NOT NULL REFERENCES pairs ON DELETE CASCADE,
    judged INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (run_id, pair_id)
) WITHOUT ROWID;
CREATE INDEX run_pairs_pair ON run_pairs (pair_id);
CREATE INDEX run_pairs_pending ON run_pairs (run_id, judged);
