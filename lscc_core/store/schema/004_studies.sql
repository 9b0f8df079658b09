CREATE TABLE studies (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    slug TEXT NOT NULL UNIQUE,
    dataset_id INTEGER NOT NULL REFERENCES datasets ON DELETE CASCADE,
    task TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'open' CHECK (state IN ('open', 'paused', 'closed')),
    -- The study takes the whole dataset, with pairs that are added later.
    whole INTEGER NOT NULL,
    selection TEXT NOT NULL,
    led INTEGER NOT NULL,
    current_pair_id INTEGER,
    raters_per_pair INTEGER NOT NULL,
    round_size INTEGER NOT NULL,
    instructions TEXT NOT NULL,
    created_at TEXT NOT NULL DEFAULT (datetime('now'))
);
CREATE INDEX studies_dataset ON studies (dataset_id);

-- Every wording that a study has had. The newest is the one on offer.
CREATE TABLE consents (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    study_id INTEGER NOT NULL REFERENCES studies ON DELETE CASCADE,
    text TEXT NOT NULL
);

CREATE TABLE study_pairs (
    study_id INTEGER NOT NULL REFERENCES studies ON DELETE CASCADE,
    pair_id INTEGER NOT NULL REFERENCES pairs ON DELETE CASCADE,
    -- The place in a given order; 0 where there is none.
    position INTEGER NOT NULL DEFAULT 0,
    is_check INTEGER NOT NULL DEFAULT 0,
    -- Kept by the trigger "recount". Excluded volunteers count in neither.
    answers INTEGER NOT NULL DEFAULT 0,
    answers_and_holds INTEGER NOT NULL DEFAULT 0,
    shuffle INTEGER NOT NULL DEFAULT (random()),
    PRIMARY KEY (study_id, pair_id)
) WITHOUT ROWID;
CREATE INDEX study_pairs_pair ON study_pairs (pair_id);
CREATE INDEX study_pairs_queue ON study_pairs (study_id, answers_and_holds, position, shuffle);
CREATE INDEX study_pairs_checks ON study_pairs (study_id) WHERE is_check;

CREATE TABLE volunteers (
    rater_id INTEGER PRIMARY KEY REFERENCES raters ON DELETE CASCADE,
    study_id INTEGER NOT NULL REFERENCES studies ON DELETE CASCADE,
    -- A hash of the browser's cookie, so that a copy of the workspace lets nobody pose as them.
    token_hash TEXT NOT NULL,
    consent_id INTEGER NOT NULL REFERENCES consents,
    consented_at TEXT NOT NULL DEFAULT (datetime('now')),
    examples_done INTEGER NOT NULL DEFAULT 0,
    -- How many answers they had given when their current round began.
    round_start INTEGER NOT NULL DEFAULT 0,
    UNIQUE (study_id, token_hash)
);

CREATE TABLE assignments (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    study_id INTEGER NOT NULL,
    rater_id INTEGER NOT NULL REFERENCES volunteers ON DELETE CASCADE,
    pair_id INTEGER NOT NULL,
    -- Binds a form to one showing of one pair.
    ticket TEXT NOT NULL DEFAULT (hex(randomblob(12))),
    swapped INTEGER NOT NULL,
    -- A lapsed pair is back in the pool, and still waits for its volunteer to return.
    state TEXT NOT NULL DEFAULT 'held' CHECK (state IN ('held', 'lapsed', 'answered')),
    shown_at REAL NOT NULL,
    answered_at REAL,
    -- The time taken over the first answer, which undoing does not change.
    seconds REAL,
    -- The comment of an answer that was undone.
    draft TEXT,
    UNIQUE (rater_id, pair_id),
    FOREIGN KEY (study_id, pair_id) REFERENCES study_pairs ON DELETE CASCADE
);
CREATE INDEX assignments_pair ON assignments (pair_id, study_id);
CREATE INDEX assignments_state ON assignments (rater_id, state);
CREATE INDEX assignments_ticket ON assignments (rater_id, ticket);
CREATE INDEX assignments_held ON assignments (study_id, shown_at) WHERE state = 'held';

-- Inserting into this view is SQLite's way of calling a procedure.
CREATE VIEW recounts AS SELECT NULL AS study_id, NULL AS pair_id;
CREATE TRIGGER recount INSTEAD OF INSERT ON recounts BEGIN
    UPDATE study_pairs SET shuffle = random(), (answers, answers_and_holds) = (
        SELECT count(*) FILTER (WHERE state = 'answered'), count(*)
        FROM assignments JOIN raters ON raters.id = rater_id
        WHERE study_id = new.study_id AND pair_id = new.pair_id
        AND state != 'lapsed' AND NOT excluded
    ) WHERE study_id = new.study_id AND pair_id = new.pair_id;
END;
CREATE TRIGGER assignment_added AFTER INSERT ON assignments BEGIN
    INSERT INTO recounts VALUES (new.study_id, new.pair_id);
END;
CREATE TRIGGER assignment_changed AFTER UPDATE OF state ON assignments BEGIN
    INSERT INTO recounts VALUES (new.study_id, new.pair_id);
END;
CREATE TRIGGER assignment_deleted AFTER DELETE ON assignments BEGIN
    INSERT INTO recounts VALUES (old.study_id, old.pair_id);
END;
CREATE TRIGGER volunteer_excluded AFTER UPDATE OF excluded ON raters BEGIN
    INSERT INTO recounts SELECT study_id, pair_id FROM assignments WHERE rater_id = new.id;
END;

-- A study follows its dataset: new pairs join it, and corrected ones are dealt afresh.
CREATE TRIGGER pair_joins_studies AFTER INSERT ON pairs BEGIN
    INSERT INTO study_pairs (study_id, pair_id)
    SELECT id, new.id FROM studies WHERE dataset_id = new.dataset_id AND whole;
END;
CREATE TRIGGER answer_deleted AFTER DELETE ON judgments BEGIN
    DELETE FROM assignments
    WHERE rater_id = old.rater_id AND pair_id = old.pair_id AND state = 'answered';
END;
CREATE TRIGGER held_pair_changed AFTER UPDATE OF word, use1_id, use2_id ON pairs BEGIN
    DELETE FROM assignments WHERE pair_id = new.id AND state != 'answered';
END;
CREATE TRIGGER held_use_changed AFTER UPDATE OF text, start, "end" ON uses BEGIN
    DELETE FROM assignments WHERE state != 'answered'
    AND pair_id IN (SELECT id FROM pairs WHERE use1_id = new.id OR use2_id = new.id);
END;

-- A row here means that the file still holds the bytes of a deleted volunteer. It outlives a
-- crash or a full disk, so that the wiping is taken up again.
CREATE TABLE wipes_due (id INTEGER PRIMARY KEY AUTOINCREMENT);
CREATE TRIGGER volunteer_deleted AFTER DELETE ON volunteers BEGIN
    INSERT INTO wipes_due VALUES (NULL);
END;
