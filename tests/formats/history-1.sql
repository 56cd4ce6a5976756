-- A history as format 1 stored it. Every later release must open it, so never edit it.
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE calls (
        number INTEGER PRIMARY KEY AUTOINCREMENT,
        id TEXT NOT NULL UNIQUE,
        at REAL NOT NULL,
        client TEXT NOT NULL,
        session TEXT NOT NULL,
        outcome TEXT NOT NULL,
        truncated INTEGER NOT NULL,
        queue_seconds REAL NOT NULL,
        start_seconds REAL NOT NULL,
        evaluation_seconds REAL NOT NULL,
        formatting_seconds REAL NOT NULL,
        code_start TEXT NOT NULL,
        answer_start TEXT NOT NULL,
        record TEXT NOT NULL  -- JSON: call, result, phases
    );
INSERT INTO "calls" VALUES(1,'d2b6fcd9-1',1798191173.00605,'run','','ok',0,5.02440002492221537977e-05,1.41670504999956392566e+00,1.46067100013169692829e-03,8.68012199998702271841e-03,'1/3 + 1/6','1/2','{"kind": "finished", "call": {"kind": "queued", "id": "d2b6fcd9-1", "at": 1798191173.00605, "client": "run", "code": "1/3 + 1/6", "timeout_seconds": 30, "include_latex": true, "session": "", "cwd": "", "background": false, "settings": {"workers": 2, "max_timeout_seconds": 120, "max_background_seconds": 3600, "max_code_chars": 65536, "max_stream_bytes": 80000, "max_result_chars": 20000, "max_worker_json_bytes": 1000000, "max_memory_mb": 8034, "max_processes": 256, "max_disk_mb": 2048, "max_queue": 256, "max_sessions": 8, "sandbox": "off", "sandbox_read": [], "sandbox_write": []}}, "result": {"ok": true, "result": "1/2", "type": "sage.rings.rational.Rational", "notes": [], "latex": "\\frac{1}{2}", "latex_truncated": false, "result_chars": 3, "result_truncated": false, "elapsed_seconds": 1.4269, "queue_seconds": 0.0001, "stdout_bytes": 0, "stdout_truncated": false, "stderr_bytes": 0, "stderr_truncated": false, "stdout": "", "stderr": ""}, "phases": {"queue": 5.0244000249222154e-05, "start": 1.416705049999564, "evaluation": 0.001460671000131697, "formatting": 0.008680121999987023}}');
INSERT INTO "calls" VALUES(2,'9ca7939b-1',1.79819117507440233232e+09,'run','','code',0,3.36929997502011246979e-05,1.86257462899993697647e+00,1.06479799978842493146e-03,0.002850156000477,'raise ZeroDivisionError("by zero")','ZeroDivisionError: by zero','{"kind": "finished", "call": {"kind": "queued", "id": "9ca7939b-1", "at": 1798191175.0744023, "client": "run", "code": "raise ZeroDivisionError(\"by zero\")", "timeout_seconds": 30, "include_latex": false, "session": "", "cwd": "", "background": false, "settings": {"workers": 2, "max_timeout_seconds": 120, "max_background_seconds": 3600, "max_code_chars": 65536, "max_stream_bytes": 80000, "max_result_chars": 20000, "max_worker_json_bytes": 1000000, "max_memory_mb": 8034, "max_processes": 256, "max_disk_mb": 2048, "max_queue": 256, "max_sessions": 8, "sandbox": "off", "sandbox_read": [], "sandbox_write": []}}, "result": {"ok": false, "result": null, "type": null, "error": {"kind": "code", "type": "ZeroDivisionError", "message": "by zero", "line": 1, "traceback": "Traceback (most recent call last):\n  File \"<input>\", line 1, in <module>\n    raise ZeroDivisionError(\"by zero\")\nZeroDivisionError: by zero", "truncated": false}, "notes": [], "result_chars": 0, "result_truncated": false, "elapsed_seconds": 1.8665, "queue_seconds": 0.0, "stdout_bytes": 0, "stdout_truncated": false, "stderr_bytes": 0, "stderr_truncated": false, "stdout": "", "stderr": ""}, "phases": {"queue": 3.3692999750201125e-05, "start": 1.862574628999937, "evaluation": 0.001064797999788425, "formatting": 0.002850156000477}}');
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('calls',2);
COMMIT;
