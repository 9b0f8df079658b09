-- A rater answers one task. Annotators of imported data are volunteers too.
CREATE TABLE raters (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    dataset_id INTEGER REFERENCES datasets ON DELETE CASCADE,
    task TEXT NOT NULL,
    kind TEXT NOT NULL CHECK (kind IN ('gold', 'volunteer', 'model')),
    name TEXT NOT NULL,
    run_id INTEGER REFERENCES runs ON DELETE CASCADE,
    sample INTEGER,
    excluded INTEGER NOT NULL DEFAULT 0,
    UNIQUE (dataset_id, task, kind, name)
);
CREATE INDEX raters_run ON raters (run_id);

CREATE TABLE judgments (
    rater_id INTEGER NOT NULL REFERENCES raters ON DELETE CASCADE,
    pair_id INTEGER NOT NULL REFERENCES pairs ON DELETE CASCADE,
    -- Above 0 only in imported data where an annotator judged a pair again.
    attempt INTEGER NOT NULL DEFAULT 0,
    outcome TEXT NOT NULL CHECK (outcome IN ('label', 'undecided', 'failed')),
    -- Always for the pair's own order, also where the rater saw the uses swapped.
    label TEXT CHECK ((label IS NOT NULL) = (outcome = 'label')),
    swapped INTEGER NOT NULL DEFAULT 0,
    -- The probability that a model gave its label.
    confidence REAL,
    -- A person's comment, or the reason for a failure.
    note TEXT,
    -- The other columns of an imported judgment, as JSON.
    extra TEXT,
    PRIMARY KEY (rater_id, pair_id, attempt)
) WITHOUT ROWID;
CREATE INDEX judgments_pair ON judgments (pair_id);

-- Texts by their SHA-256. A prompt is its head, which a run's pairs share, and then its tail.
CREATE TABLE prompts (hash TEXT PRIMARY KEY, text TEXT NOT NULL);

-- Apart from judgments, which every statistic scans and which therefore stay narrow.
CREATE TABLE rationales (
    rater_id INTEGER NOT NULL,
    pair_id INTEGER NOT NULL,
    attempt INTEGER NOT NULL DEFAULT 0,
    -- The whole domain.Judgment, as JSON.
    judgment TEXT NOT NULL,
    prompt_head TEXT REFERENCES prompts,
    prompt_tail TEXT REFERENCES prompts,
    version TEXT NOT NULL,
    PRIMARY KEY (rater_id, pair_id, attempt),
    FOREIGN KEY (rater_id, pair_id, attempt) REFERENCES judgments ON DELETE CASCADE
);
CREATE INDEX rationales_head ON rationales (prompt_head);
CREATE INDEX rationales_tail ON rationales (prompt_tail);

-- A prompt quotes its pair, so it goes when the last rationale that used it goes.
CREATE TRIGGER rationale_deleted AFTER DELETE ON rationales BEGIN
    DELETE FROM prompts WHERE hash IN (old.prompt_head, old.prompt_tail)
    AND NOT EXISTS (SELECT 1 FROM rationales WHERE prompt_head = hash)
    AND NOT EXISTS (SELECT 1 FROM rationales WHERE prompt_tail = hash);
END;

CREATE TRIGGER judgment_added AFTER INSERT ON judgments BEGIN
    UPDATE datasets SET revision = revision + 1
    WHERE id = (SELECT dataset_id FROM raters WHERE id = new.rater_id);
END;
CREATE TRIGGER judgment_changed AFTER UPDATE ON judgments BEGIN
    UPDATE datasets SET revision = revision + 1
    WHERE id = (SELECT dataset_id FROM raters WHERE id = new.rater_id);
END;
CREATE TRIGGER judgment_deleted AFTER DELETE ON judgments BEGIN
    UPDATE datasets SET revision = revision + 1
    WHERE id = (SELECT dataset_id FROM raters WHERE id = old.rater_id);
END;
CREATE TRIGGER rater_changed AFTER UPDATE ON raters BEGIN
    UPDATE datasets SET revision = revision + 1 WHERE id = new.dataset_id;
END;
CREATE TRIGGER rater_deleted AFTER DELETE ON raters BEGIN
    UPDATE datasets SET revision = revision + 1 WHERE id = old.dataset_id;
END;
