BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0001');
CREATE TABLE bisections (
	id INTEGER NOT NULL, 
	state VARCHAR(32) NOT NULL, 
	identity TEXT NOT NULL, 
	goal VARCHAR(32) NOT NULL, 
	test TEXT NOT NULL, 
	suite TEXT, 
	model TEXT, 
	device TEXT, 
	mode TEXT, 
	dtype TEXT, 
	test_id TEXT, 
	finding JSON, 
	rate DOUBLE, 
	source_url TEXT, 
	asked_good JSON NOT NULL, 
	asked_bad JSON NOT NULL, 
	start_pair JSON, 
	end_pair JSON, 
	open_ended BOOLEAN NOT NULL, 
	range_key TEXT NOT NULL, 
	span JSON, 
	blamed_span JSON, 
	assumed JSON NOT NULL, 
	joined_id INTEGER, 
	priority INTEGER NOT NULL, 
	automatic BOOLEAN NOT NULL, 
	start_first BOOLEAN NOT NULL, 
	corrections JSON NOT NULL, 
	recipe TEXT, 
	measures BOOLEAN NOT NULL, 
	machine TEXT, 
	due_at DOUBLE, 
	version INTEGER NOT NULL, 
	waiting TEXT, 
	stalled BOOLEAN NOT NULL, 
	progress JSON, 
	suspects JSON NOT NULL, 
	seconds DOUBLE NOT NULL, 
	found JSON, 
	verdict JSON, 
	verdict_kind VARCHAR(32), 
	culprit TEXT, 
	error TEXT, 
	created_at DOUBLE NOT NULL, 
	updated_at DOUBLE NOT NULL, 
	finished_at DOUBLE, 
	CONSTRAINT pk_bisections PRIMARY KEY (id), 
	CONSTRAINT fk_bisections_joined_id FOREIGN KEY(joined_id) REFERENCES bisections (id)
);
INSERT INTO "bisections" VALUES(1,'done','ba3999be58438574f9f2b5466c2e6612','break','train',NULL,'resnet','xpu','training',NULL,NULL,'{"kind": "accuracy", "model": "resnet", "test_id": null, "device": "xpu", "mode": "training", "dtype": null, "suite": null, "cause": "Accuracy failed for key name stem.weight.grad", "signature": "09da70de8fcddc27", "details": {"tensor": "stem.weight.grad", "status": "fail_accuracy"}, "good": {}, "bad": {}, "line": 2}',NULL,NULL,'{"core": "9ff41298b4784ca7efcd59304151b32dd0ce74c8", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','{"core": "d27199fd234773c5a468d48df3d5823fd11f0494", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','{"core": "9ff41298b4784ca7efcd59304151b32dd0ce74c8", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','{"core": "d27199fd234773c5a468d48df3d5823fd11f0494", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}',0,'378e55f20cb17cc0c8a80e6a6e5e7bc2','{"core": [1, 9], "ops": [1, 1]}','{"core": [5, 6]}','[]',NULL,0,1,0,'{}','13b0dbf0c500-055539df4a0b',0,NULL,NULL,22,NULL,0,'{"candidates": 8, "commits_left": 1, "minutes_left": 0.0, "no_culprit": 0.0038785677228925894}','[]',5.75705241999912686878e-01,'{"kind": "culprit", "commits": [{"repo": 0, "sha": "c63f5cf81422913c884e901c4fc645ecc87b4dc6", "parents": ["3da70c8f4afb15373fb99793e53d1d70dcfaa5a1"], "weight": 1.0215416952945515, "rebuilds": true, "reverts": null, "relands": null, "pins": []}], "confidence": 0.9965946833015454, "proof": [1, 2, 3, 5, 6, 7, 8], "before": ["3da70c8f4afb15373fb99793e53d1d70dcfaa5a1", "69ef726ba488d9b690c53dfce6a7b660babf0fa5"], "after": ["c63f5cf81422913c884e901c4fc645ecc87b4dc6", "69ef726ba488d9b690c53dfce6a7b660babf0fa5"], "rate_before": 0.0, "rate_after": 1.0, "level_before": null, "level_after": null, "rate_ruled_out": null, "left": [], "revert": null, "second_causes": []}','{"kind": "culprit", "commits": [{"repo": "core", "sha": "c63f5cf81422913c884e901c4fc645ecc87b4dc6", "subject": "Change 5 (#105)", "author": "Dev", "time": "2025-06-15T20:06:40Z", "url": null, "pull_request": 105, "pull_request_url": null, "paths": ["marks/bug", "src/5.py"], "pins": [], "merged_by": null, "reverted_by": null, "relanded_by": null}], "confidence": 0.9965946833015454, "summary": "core c63f5cf814 \"Change 5 (#105)\" broke resnet xpu training. Reverting it on the bad pair mends the failure.", "proof": [{"run": 1, "pair": {"core": "3da70c8f4afb15373fb99793e53d1d70dcfaa5a1", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}, "outcome": "pass", "source": "built", "value": null}, {"run": 2, "pair": {"core": "3da70c8f4afb15373fb99793e53d1d70dcfaa5a1", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}, "outcome": "pass", "source": "built", "value": null}, {"run": 3, "pair": {"core": "3da70c8f4afb15373fb99793e53d1d70dcfaa5a1", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}, "outcome": "pass", "source": "built", "value": null}, {"run": 5, "pair": {"core": "c63f5cf81422913c884e901c4fc645ecc87b4dc6", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}, "outcome": "fail", "source": "built", "value": null}, {"run": 6, "pair": {"core": "c63f5cf81422913c884e901c4fc645ecc87b4dc6", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}, "outcome": "fail", "source": "built", "value": null}, {"run": 7, "pair": {"core": "c63f5cf81422913c884e901c4fc645ecc87b4dc6", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}, "outcome": "fail", "source": "built", "value": null}, {"run": 8, "pair": {"core": "c63f5cf81422913c884e901c4fc645ecc87b4dc6", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}, "outcome": "fail", "source": "built", "value": null}], "before": {"core": "3da70c8f4afb15373fb99793e53d1d70dcfaa5a1", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}, "after": {"core": "c63f5cf81422913c884e901c4fc645ecc87b4dc6", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}, "rate_before": 0.0, "rate_after": 1.0, "level_before": null, "level_after": null, "step": null, "rate_ruled_out": null, "left": [], "revert": "mends", "second_causes": [], "environment_changes": [], "layers": null}','culprit','c63f5cf81422913c884e901c4fc645ecc87b4dc6',NULL,1.79821251924931287766e+09,1.79821252162873744962e+09,1.79821252162873744962e+09);
INSERT INTO "bisections" VALUES(2,'running','504de1ad6e40a0d14b0b8cde1da55f0d','break','train',NULL,'vit','xpu','training',NULL,NULL,'{"kind": "accuracy", "model": "vit", "test_id": null, "device": "xpu", "mode": "training", "dtype": null, "suite": null, "cause": "Accuracy failed for key name stem.weight.grad", "signature": "0f8107f7f9e4b847", "details": {"tensor": "stem.weight.grad", "status": "fail_accuracy"}, "good": {}, "bad": {}, "line": 2}',NULL,NULL,'{"core": "9ff41298b4784ca7efcd59304151b32dd0ce74c8", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','{}','{"core": "9ff41298b4784ca7efcd59304151b32dd0ce74c8", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','{"core": "d27199fd234773c5a468d48df3d5823fd11f0494", "ops": "888b9f1fd6fe4dc4fffd5fecd364d5c119dad8e4"}',0,'6330dc453c1f127c1a5999968c82a465','{"core": [1, 9], "ops": [1, 3]}',NULL,'["The bad core is taken as d27199fd23, the head of main.", "The bad ops is taken as 888b9f1fd6, the head of main."]',NULL,0,0,0,'{}',NULL,0,NULL,1.79821252197753500938e+09,2,NULL,0,'{"candidates": 10, "commits_left": 10, "minutes_left": 45.928450265876045, "no_culprit": 0.3281535648994516}','[]',4.4204009999930349295e-02,NULL,NULL,NULL,NULL,NULL,1798212521.78537,1.79821252197753500938e+09,NULL);
CREATE TABLE builds (
	"key" TEXT NOT NULL, 
	pair JSON NOT NULL, 
	source VARCHAR(32) NOT NULL, 
	recipe TEXT NOT NULL, 
	state VARCHAR(32) NOT NULL, 
	run_id INTEGER NOT NULL, 
	base TEXT, 
	file TEXT, 
	sha256 TEXT, 
	size BIGINT NOT NULL, 
	seconds DOUBLE NOT NULL, 
	log TEXT, 
	findings JSON NOT NULL, 
	used_at DOUBLE NOT NULL, 
	CONSTRAINT pk_builds PRIMARY KEY ("key"), 
	CONSTRAINT fk_builds_run_id FOREIGN KEY(run_id) REFERENCES runs (id)
);
INSERT INTO "builds" VALUES('07348bad6d96e5b7d6e6fe6d75466b27','{"core": "3da70c8f4afb15373fb99793e53d1d70dcfaa5a1", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','built','13b0dbf0c500-055539df4a0b','ready',1,NULL,'builds/07348bad6d96e5b7d6e6fe6d75466b27-aa863c6160568675.tar','6c214a6d26a8917ab448429adcae025f12bf4e78702ade2562bb52eb6026c18b',10240,4.39467880000847799237e-02,'build-logs/1-aa863c6160568675.log','[]',1.7982125218925161361e+09);
INSERT INTO "builds" VALUES('1d14bed74e48b36a5ca509b8f0f811b6','{"core": "30d17ed9f680ef31e152f3645f6023b4cde837e6", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','built','13b0dbf0c500-055539df4a0b','ready',4,NULL,'builds/1d14bed74e48b36a5ca509b8f0f811b6-8922f107b502e997.tar','e62614457ab6fca39179a1e53a2ce15bc1d45385afd6b4a0eb37ce5bd3f4eec7',10240,3.74607010001000162446e-02,'build-logs/4-8922f107b502e997.log','[]',1.7982125205265433788e+09);
INSERT INTO "builds" VALUES('f911d77401a03d0fa67d1ebd622aedf4','{"core": "c63f5cf81422913c884e901c4fc645ecc87b4dc6", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','built','13b0dbf0c500-055539df4a0b','ready',5,NULL,'builds/f911d77401a03d0fa67d1ebd622aedf4-4e4e5dbe7d4edd5e.tar','f361e1c3a0c0cff37afe8c7d805b5e75f52d33e1dec3dffb545c78183bc19c21',10240,4.88891289999173750402e-02,'build-logs/5-4e4e5dbe7d4edd5e.log','[]',1.79821252101318478588e+09);
INSERT INTO "builds" VALUES('9be1c14ff4e61a24888597ea56b76c8e','{"core": "d27199fd234773c5a468d48df3d5823fd11f0494-c63f5cf81422913c884e901c4fc645ecc87b4dc6", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','built','13b0dbf0c500-055539df4a0b','ready',9,NULL,'builds/9be1c14ff4e61a24888597ea56b76c8e-c1edefb10533c5ca.tar','828d87ca29ef71b45a13ded25493433bf6d5ee7e5ba6e59b7de4d5ee9e1c61b5',10240,4.03837750000093365088e-02,'build-logs/9-c1edefb10533c5ca.log','[]',1.7982125214142379761e+09);
CREATE TABLE ledger_cases (
	id INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	test TEXT NOT NULL, 
	suite TEXT, 
	model TEXT, 
	device TEXT, 
	mode TEXT, 
	dtype TEXT, 
	test_id TEXT, 
	higher_is_better BOOLEAN NOT NULL, 
	tolerance DOUBLE, 
	uploaded_at DOUBLE, 
	status VARCHAR(32), 
	good_id INTEGER, 
	bad_id INTEGER, 
	newest_id INTEGER, 
	level DOUBLE, 
	rate DOUBLE, 
	streak INTEGER NOT NULL, 
	bisection_id INTEGER, 
	trial_id INTEGER, 
	owed BOOLEAN NOT NULL, 
	refusal TEXT, 
	CONSTRAINT pk_ledger_cases PRIMARY KEY (id), 
	CONSTRAINT fk_ledger_cases_bad_id FOREIGN KEY(bad_id) REFERENCES ledger_pairs (id), 
	CONSTRAINT fk_ledger_cases_bisection_id FOREIGN KEY(bisection_id) REFERENCES bisections (id), 
	CONSTRAINT fk_ledger_cases_good_id FOREIGN KEY(good_id) REFERENCES ledger_pairs (id), 
	CONSTRAINT fk_ledger_cases_newest_id FOREIGN KEY(newest_id) REFERENCES ledger_pairs (id), 
	CONSTRAINT fk_ledger_cases_trial_id FOREIGN KEY(trial_id) REFERENCES bisections (id), 
	CONSTRAINT uq_ledger_cases_key UNIQUE ("key")
);
INSERT INTO "ledger_cases" VALUES(1,'dd70d1da7bb5bef61622f3b52e666ed0','train',NULL,'resnet','xpu','training',NULL,NULL,1,NULL,1.79821251913038778307e+09,'failing',3,4,2,NULL,NULL,0,1,NULL,0,NULL);
INSERT INTO "ledger_cases" VALUES(2,'129cd75a8e5aac8061e2646bcb1208b5','train',NULL,'vit','xpu','training',NULL,NULL,1,NULL,1.79821251913038778307e+09,'passing',2,NULL,2,NULL,NULL,0,NULL,NULL,0,NULL);
CREATE TABLE ledger_entries (
	case_id INTEGER NOT NULL, 
	pair_id INTEGER NOT NULL, 
	source INTEGER NOT NULL, 
	passed BOOLEAN NOT NULL, 
	failed BOOLEAN NOT NULL, 
	value DOUBLE, 
	rate DOUBLE, 
	finding JSON, 
	source_url TEXT, 
	mark VARCHAR(32) NOT NULL, 
	CONSTRAINT pk_ledger_entries PRIMARY KEY (case_id, pair_id, source), 
	CONSTRAINT fk_ledger_entries_case_id FOREIGN KEY(case_id) REFERENCES ledger_cases (id), 
	CONSTRAINT fk_ledger_entries_pair_id FOREIGN KEY(pair_id) REFERENCES ledger_pairs (id)
);
INSERT INTO "ledger_entries" VALUES(1,1,0,1,0,NULL,NULL,NULL,NULL,'good');
INSERT INTO "ledger_entries" VALUES(2,1,0,1,0,NULL,NULL,NULL,NULL,'good');
INSERT INTO "ledger_entries" VALUES(1,2,0,0,1,NULL,NULL,'{"kind": "accuracy", "model": "resnet", "test_id": null, "device": "xpu", "mode": "training", "dtype": null, "suite": null, "cause": "Accuracy failed for key name stem.weight.grad", "signature": "09da70de8fcddc27", "details": {"tensor": "stem.weight.grad", "status": "fail_accuracy"}, "good": {}, "bad": {}, "line": 2}',NULL,'failed');
INSERT INTO "ledger_entries" VALUES(2,2,0,1,0,NULL,NULL,NULL,NULL,'good');
INSERT INTO "ledger_entries" VALUES(1,3,1,1,0,NULL,NULL,NULL,NULL,'good');
INSERT INTO "ledger_entries" VALUES(1,4,1,0,1,NULL,NULL,NULL,NULL,'failed');
CREATE TABLE ledger_pairs (
	id INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	commits JSON NOT NULL, 
	depths JSON NOT NULL, 
	depth INTEGER NOT NULL, 
	on_branch BOOLEAN NOT NULL, 
	time DOUBLE NOT NULL, 
	CONSTRAINT pk_ledger_pairs PRIMARY KEY (id), 
	CONSTRAINT uq_ledger_pairs_key UNIQUE ("key")
);
INSERT INTO "ledger_pairs" VALUES(1,'526d3644428641f439a20f4461872b62','{"core": "9ff41298b4784ca7efcd59304151b32dd0ce74c8", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','{"core": 1, "ops": 1}',2,1,1750000000.0);
INSERT INTO "ledger_pairs" VALUES(2,'8275a290aa9917e8eedaad8d87b2090a','{"core": "d27199fd234773c5a468d48df3d5823fd11f0494", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','{"core": 9, "ops": 1}',10,1,1750028800.0);
INSERT INTO "ledger_pairs" VALUES(3,'3b48adb3745fd4fa369e1538a6d630bb','{"core": "3da70c8f4afb15373fb99793e53d1d70dcfaa5a1", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','{"core": 5, "ops": 1}',6,1,1750018000.0);
INSERT INTO "ledger_pairs" VALUES(4,'8b840a9b23a2b28f8c571f342536d9c1','{"core": "c63f5cf81422913c884e901c4fc645ecc87b4dc6", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','{"core": 6, "ops": 1}',7,1,1750018000.0);
CREATE TABLE outbox (
	id INTEGER NOT NULL, 
	notifier TEXT NOT NULL, 
	topic TEXT NOT NULL, 
	about TEXT NOT NULL, 
	body JSON NOT NULL, 
	after_id INTEGER, 
	stamp TEXT NOT NULL, 
	receipt JSON, 
	due_at DOUBLE, 
	attempts INTEGER NOT NULL, 
	first_tried_at DOUBLE, 
	error TEXT, 
	tried_at DOUBLE, 
	created_at DOUBLE NOT NULL, 
	CONSTRAINT pk_outbox PRIMARY KEY (id), 
	CONSTRAINT fk_outbox_after_id FOREIGN KEY(after_id) REFERENCES outbox (id)
);
INSERT INTO "outbox" VALUES(1,'console','alert 0a685f7d0ebd505b5b00dac0bc31288f','the verdict of bisection 1','{"lines": [[{"words": "core c63f5cf814 broke resnet xpu training", "bold": true}], [{"words": "core c63f5cf814 \"Change 5 (#105)\" broke resnet xpu training. Reverting it on the bad pair mends the failure."}], [{"words": "core c63f5cf814"}, {"words": " by Dev"}], [{"words": "Shown by 7 runs, at 99.6% confidence."}], [{"words": "Bisection 1: "}, {"words": "resnet xpu training"}]]}',NULL,'b422a0ac29cca3a791ac8b79aa042c45',NULL,1.79821252121969056125e+09,0,NULL,NULL,NULL,1.79821252121969056125e+09);
CREATE TABLE outbox_lanes (
	notifier TEXT NOT NULL, 
	free_at DOUBLE NOT NULL, 
	CONSTRAINT pk_outbox_lanes PRIMARY KEY (notifier)
);
CREATE TABLE outbox_links (
	message_id INTEGER NOT NULL, 
	bisection_id INTEGER NOT NULL, 
	claim JSON, 
	withdrawn BOOLEAN NOT NULL, 
	CONSTRAINT pk_outbox_links PRIMARY KEY (message_id, bisection_id), 
	CONSTRAINT fk_outbox_links_bisection_id FOREIGN KEY(bisection_id) REFERENCES bisections (id), 
	CONSTRAINT fk_outbox_links_message_id FOREIGN KEY(message_id) REFERENCES outbox (id)
);
INSERT INTO "outbox_links" VALUES(1,1,'{"number": 1, "title": "resnet xpu training", "url": null, "range_key": "378e55f20cb17cc0c8a80e6a6e5e7bc2", "is_verdict": true, "heading": "core c63f5cf814 broke", "summary": "core c63f5cf814 \"Change 5 (#105)\" broke resnet xpu training. Reverting it on the bad pair mends the failure.", "details": [[{"words": "core c63f5cf814", "url": null, "bold": false}, {"words": " by Dev", "url": null, "bold": false}], [{"words": "Shown by 7 runs, at 99.6% confidence.", "url": null, "bold": false}]], "blamed": ["c63f5cf81422913c884e901c4fc645ecc87b4dc6"]}',0);
CREATE TABLE pending_uploads (
	"key" TEXT NOT NULL, 
	commits JSON NOT NULL, 
	results INTEGER NOT NULL, 
	source_url TEXT, 
	error TEXT, 
	due_at DOUBLE NOT NULL, 
	created_at DOUBLE NOT NULL, 
	CONSTRAINT pk_pending_uploads PRIMARY KEY ("key")
);
CREATE TABLE report_links (
	report_id INTEGER NOT NULL, 
	bisection_id INTEGER NOT NULL, 
	CONSTRAINT pk_report_links PRIMARY KEY (report_id, bisection_id), 
	CONSTRAINT fk_report_links_bisection_id FOREIGN KEY(bisection_id) REFERENCES bisections (id), 
	CONSTRAINT fk_report_links_report_id FOREIGN KEY(report_id) REFERENCES reports (id)
);
INSERT INTO "report_links" VALUES(1,2);
CREATE TABLE reports (
	id INTEGER NOT NULL, 
	digest TEXT NOT NULL, 
	log TEXT, 
	parsed JSON NOT NULL, 
	source_url TEXT, 
	created_at DOUBLE NOT NULL, 
	CONSTRAINT pk_reports PRIMARY KEY (id), 
	CONSTRAINT uq_reports_digest UNIQUE (digest)
);
INSERT INTO "reports" VALUES(1,'2f39a391f833294a26fe21eebe0eb663','reports/5e26233ae781d75f41b1957ac4d70deb73d021b4ea8c7be5f9e629ff99b89a04.log','{"failed": true, "good": {}, "bad": {}, "environment": {}, "findings": [{"kind": "accuracy", "model": "vit", "test_id": null, "device": "xpu", "mode": "training", "dtype": null, "suite": null, "cause": "Accuracy failed for key name stem.weight.grad", "signature": "0f8107f7f9e4b847", "details": {"tensor": "stem.weight.grad", "status": "fail_accuracy"}, "good": {}, "bad": {}, "line": 2}], "why": null}',NULL,1798212521.78537);
CREATE TABLE runs (
	id INTEGER NOT NULL, 
	bisection_id INTEGER NOT NULL, 
	purpose VARCHAR(32) NOT NULL, 
	pair JSON NOT NULL, 
	source VARCHAR(32) NOT NULL, 
	recipe TEXT NOT NULL, 
	build TEXT, 
	trying JSON NOT NULL, 
	state VARCHAR(32) NOT NULL, 
	queue TEXT NOT NULL, 
	not_before DOUBLE NOT NULL, 
	worker TEXT, 
	lease TEXT, 
	lease_until DOUBLE, 
	troubles INTEGER NOT NULL, 
	tail TEXT, 
	outcome VARCHAR(32), 
	value DOUBLE, 
	cause TEXT, 
	finding JSON, 
	environment TEXT, 
	retracted BOOLEAN NOT NULL, 
	build_log TEXT, 
	test_log TEXT, 
	files JSON NOT NULL, 
	expired BOOLEAN NOT NULL, 
	proves BOOLEAN NOT NULL, 
	builds INTEGER NOT NULL, 
	fetches INTEGER NOT NULL, 
	build_seconds DOUBLE NOT NULL, 
	test_seconds DOUBLE NOT NULL, 
	created_at DOUBLE NOT NULL, 
	started_at DOUBLE, 
	finished_at DOUBLE, 
	CONSTRAINT pk_runs PRIMARY KEY (id), 
	CONSTRAINT fk_runs_bisection_id FOREIGN KEY(bisection_id) REFERENCES bisections (id)
);
INSERT INTO "runs" VALUES(1,1,'search','{"core": "3da70c8f4afb15373fb99793e53d1d70dcfaa5a1", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','built','13b0dbf0c500-055539df4a0b','07348bad6d96e5b7d6e6fe6d75466b27','{}','done','test:xpu',0.0,'builder/dbe5/0',NULL,NULL,0,NULL,'pass',NULL,NULL,NULL,NULL,0,'build-logs/1-aa863c6160568675.log','runs/1/8c75c388391d83be/test.log','{}',0,0,1,0,4.39467880000847799237e-02,3.51904619999459100654e-02,1.79821251955286312107e+09,1.79821251966258811947e+09,1.79821252016209959983e+09);
INSERT INTO "runs" VALUES(2,1,'search','{"core": "3da70c8f4afb15373fb99793e53d1d70dcfaa5a1", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','built','13b0dbf0c500-055539df4a0b','07348bad6d96e5b7d6e6fe6d75466b27','{}','done','test:xpu',0.0,'builder/dbe5/0',NULL,NULL,0,NULL,'pass',NULL,NULL,NULL,NULL,0,'build-logs/1-aa863c6160568675.log','runs/2/598c68719616db29/test.log','{}',0,0,0,0,0.0,4.84940779999760707141e-02,1.79821252019280123715e+09,1.79821252021455407149e+09,1.7982125202975075245e+09);
INSERT INTO "runs" VALUES(3,1,'search','{"core": "3da70c8f4afb15373fb99793e53d1d70dcfaa5a1", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','built','13b0dbf0c500-055539df4a0b','07348bad6d96e5b7d6e6fe6d75466b27','{}','done','test:xpu',0.0,'builder/dbe5/0',NULL,NULL,0,NULL,'pass',NULL,NULL,NULL,NULL,0,'build-logs/1-aa863c6160568675.log','runs/3/37c14bc9f4b5b5f9/test.log','{}',0,0,0,0,0.0,0.0598830320000161,1.79821252033617663386e+09,1.79821252035696291923e+09,1.79821252043754625316e+09);
INSERT INTO "runs" VALUES(4,1,'search','{"core": "30d17ed9f680ef31e152f3645f6023b4cde837e6", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','built','13b0dbf0c500-055539df4a0b','1d14bed74e48b36a5ca509b8f0f811b6','{}','done','test:xpu',0.0,'builder/dbe5/0',NULL,NULL,0,NULL,'fail',NULL,'Accuracy failed for key name stem.weight.grad','{"kind": "accuracy", "model": "resnet", "test_id": null, "device": "xpu", "mode": "training", "dtype": null, "suite": null, "cause": "Accuracy failed for key name stem.weight.grad", "signature": "09da70de8fcddc27", "details": {"tensor": "stem.weight.grad", "status": "fail_accuracy"}, "good": {}, "bad": {}, "line": 2}',NULL,0,'build-logs/4-8922f107b502e997.log','runs/4/c348065e0699d82c/test.log','{}',0,0,1,0,3.74607010001000162446e-02,4.01210709999304526718e-02,1.79821252045355248457e+09,1.79821252046438407896e+09,1.79821252059948229794e+09);
INSERT INTO "runs" VALUES(5,1,'search','{"core": "c63f5cf81422913c884e901c4fc645ecc87b4dc6", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','built','13b0dbf0c500-055539df4a0b','f911d77401a03d0fa67d1ebd622aedf4','{}','done','test:xpu',0.0,'builder/dbe5/0',NULL,NULL,0,NULL,'fail',NULL,'Accuracy failed for key name stem.weight.grad','{"kind": "accuracy", "model": "resnet", "test_id": null, "device": "xpu", "mode": "training", "dtype": null, "suite": null, "cause": "Accuracy failed for key name stem.weight.grad", "signature": "09da70de8fcddc27", "details": {"tensor": "stem.weight.grad", "status": "fail_accuracy"}, "good": {}, "bad": {}, "line": 2}',NULL,0,'build-logs/5-4e4e5dbe7d4edd5e.log','runs/5/84be7a84d9f25947/test.log','{}',0,0,1,0,4.88891289999173750402e-02,4.84583709999242273624e-02,1.79821252061821937554e+09,1.7982125206286141872e+09,1.79821252080126070971e+09);
INSERT INTO "runs" VALUES(6,1,'search','{"core": "c63f5cf81422913c884e901c4fc645ecc87b4dc6", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','built','13b0dbf0c500-055539df4a0b','f911d77401a03d0fa67d1ebd622aedf4','{}','done','test:xpu',0.0,'builder/dbe5/0',NULL,NULL,0,NULL,'fail',NULL,'Accuracy failed for key name stem.weight.grad','{"kind": "accuracy", "model": "resnet", "test_id": null, "device": "xpu", "mode": "training", "dtype": null, "suite": null, "cause": "Accuracy failed for key name stem.weight.grad", "signature": "09da70de8fcddc27", "details": {"tensor": "stem.weight.grad", "status": "fail_accuracy"}, "good": {}, "bad": {}, "line": 2}',NULL,0,'build-logs/5-4e4e5dbe7d4edd5e.log','runs/6/f323d7ee9c05c320/test.log','{}',0,0,0,0,0.0,3.20843960000729566672e-02,1.79821252081921744347e+09,1.7982125208318853379e+09,1.79821252088609313964e+09);
INSERT INTO "runs" VALUES(7,1,'search','{"core": "c63f5cf81422913c884e901c4fc645ecc87b4dc6", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','built','13b0dbf0c500-055539df4a0b','f911d77401a03d0fa67d1ebd622aedf4','{}','done','test:xpu',0.0,'builder/dbe5/0',NULL,NULL,0,NULL,'fail',NULL,'Accuracy failed for key name stem.weight.grad','{"kind": "accuracy", "model": "resnet", "test_id": null, "device": "xpu", "mode": "training", "dtype": null, "suite": null, "cause": "Accuracy failed for key name stem.weight.grad", "signature": "09da70de8fcddc27", "details": {"tensor": "stem.weight.grad", "status": "fail_accuracy"}, "good": {}, "bad": {}, "line": 2}',NULL,0,'build-logs/5-4e4e5dbe7d4edd5e.log','runs/7/b8f351857168a696/test.log','{}',0,0,0,0,0.0,3.8853763999895818415e-02,1.79821252090045213701e+09,1.79821252091397404673e+09,1.7982125209737262726e+09);
INSERT INTO "runs" VALUES(8,1,'search','{"core": "c63f5cf81422913c884e901c4fc645ecc87b4dc6", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','built','13b0dbf0c500-055539df4a0b','f911d77401a03d0fa67d1ebd622aedf4','{}','done','test:xpu',0.0,'builder/dbe5/0',NULL,NULL,0,NULL,'fail',NULL,'Accuracy failed for key name stem.weight.grad','{"kind": "accuracy", "model": "resnet", "test_id": null, "device": "xpu", "mode": "training", "dtype": null, "suite": null, "cause": "Accuracy failed for key name stem.weight.grad", "signature": "09da70de8fcddc27", "details": {"tensor": "stem.weight.grad", "status": "fail_accuracy"}, "good": {}, "bad": {}, "line": 2}',NULL,0,'build-logs/5-4e4e5dbe7d4edd5e.log','runs/8/c3275f33c78738ea/test.log','{}',0,0,0,0,0.0,4.69724639999640203313e-02,1.79821252101318478588e+09,1.79821252103000783924e+09,1.7982125211078834534e+09);
INSERT INTO "runs" VALUES(9,1,'follow_up','{"core": "d27199fd234773c5a468d48df3d5823fd11f0494-c63f5cf81422913c884e901c4fc645ecc87b4dc6", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','built','13b0dbf0c500-055539df4a0b','9be1c14ff4e61a24888597ea56b76c8e','{}','done','test:xpu',0.0,'builder/dbe5/0',NULL,NULL,0,NULL,'pass',NULL,NULL,NULL,NULL,0,'build-logs/9-c1edefb10533c5ca.log','runs/9/26bb0b38ab5b5ca1/test.log','{}',0,0,1,0,4.03837750000093365088e-02,5.4967211000075621996e-02,1.798212521309299469e+09,1.79821252132479548449e+09,1.79821252154258942601e+09);
INSERT INTO "runs" VALUES(10,2,'search','{"core": "3da70c8f4afb15373fb99793e53d1d70dcfaa5a1", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','built','13b0dbf0c500-055539df4a0b','07348bad6d96e5b7d6e6fe6d75466b27','{}','done','test:xpu',0.0,'builder/dbe5/0',NULL,NULL,0,NULL,'pass',NULL,NULL,NULL,NULL,0,'build-logs/1-aa863c6160568675.log','runs/10/24ba95f60eab8318/test.log','{}',0,0,0,0,0.0,4.4204009999930349295e-02,1.7982125218925161361e+09,1.79821252190473794942e+09,1.79821252197753500938e+09);
CREATE TABLE sign_ins (
	sha256 TEXT NOT NULL, 
	is_link BOOLEAN NOT NULL, 
	name TEXT NOT NULL, 
	scope TEXT NOT NULL, 
	seal TEXT NOT NULL, 
	expires_at DOUBLE NOT NULL, 
	CONSTRAINT pk_sign_ins PRIMARY KEY (sha256)
);
CREATE TABLE tokens (
	name TEXT NOT NULL, 
	sha256 TEXT NOT NULL, 
	scope TEXT NOT NULL, 
	created_at DOUBLE NOT NULL, 
	CONSTRAINT pk_tokens PRIMARY KEY (name), 
	CONSTRAINT uq_tokens_sha256 UNIQUE (sha256)
);
CREATE TABLE workers (
	name TEXT NOT NULL, 
	queues JSON NOT NULL, 
	device TEXT, 
	machine TEXT NOT NULL, 
	trouble TEXT, 
	seen_at DOUBLE NOT NULL, 
	CONSTRAINT pk_workers PRIMARY KEY (name)
);
CREATE INDEX ix_bisections_culprit ON bisections (culprit);
CREATE INDEX ix_bisections_due_at ON bisections (due_at);
CREATE INDEX ix_bisections_identity ON bisections (identity);
CREATE INDEX ix_bisections_range_key ON bisections (range_key);
CREATE INDEX ix_bisections_state ON bisections (state);
CREATE UNIQUE INDEX uq_bisections_search ON bisections (identity, range_key) WHERE state NOT IN ('cancelled', 'error');
CREATE INDEX ix_outbox_due_at ON outbox (due_at);
CREATE INDEX ix_outbox_notifier_topic ON outbox (notifier, topic);
CREATE INDEX ix_outbox_tried_at ON outbox (tried_at);
CREATE INDEX ix_ledger_cases_bisection_id ON ledger_cases (bisection_id);
CREATE INDEX ix_ledger_cases_model ON ledger_cases (model);
CREATE INDEX ix_ledger_cases_owed ON ledger_cases (owed);
CREATE INDEX ix_ledger_cases_trial_id ON ledger_cases (trial_id);
CREATE INDEX ix_outbox_links_bisection_id ON outbox_links (bisection_id);
CREATE INDEX ix_report_links_bisection_id ON report_links (bisection_id);
CREATE INDEX ix_runs_bisection_id ON runs (bisection_id);
CREATE INDEX ix_runs_build ON runs (build);
CREATE INDEX ix_runs_finished_at ON runs (finished_at);
CREATE INDEX ix_runs_state ON runs (state);
CREATE INDEX ix_builds_recipe ON builds (recipe);
CREATE INDEX ix_builds_run_id ON builds (run_id);
CREATE INDEX ix_ledger_entries_pair_id_mark_case_id ON ledger_entries (pair_id, mark, case_id);
CREATE INDEX ix_ledger_entries_source ON ledger_entries (source);
COMMIT;
