-- The Datasets page asks for both on every draw, and they would otherwise read every sentence.
CREATE INDEX IF NOT EXISTS uses_flagged ON uses (dataset_id) WHERE flag IS NOT NULL;
CREATE INDEX IF NOT EXISTS uses_dated ON uses (dataset_id) WHERE period IS NOT NULL;
