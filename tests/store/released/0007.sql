BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('0007');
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
	finished_at DOUBLE, hardware TEXT, variant TEXT, steering JSON, second_culprits JSON, blamed_text TEXT, mishaps JSON, given_start JSON, asked_ranges JSON, replaces JSON, mismatch JSON, superseded_by INTEGER, script TEXT, 
	CONSTRAINT pk_bisections PRIMARY KEY (id), 
	CONSTRAINT fk_bisections_joined_id FOREIGN KEY(joined_id) REFERENCES bisections (id)
);
INSERT INTO "bisections" VALUES(1,'done','ba3999be58438574f9f2b5466c2e6612','break','train',NULL,'resnet','xpu','training',NULL,NULL,'{"kind": "accuracy", "model": "resnet", "test_id": null, "device": "xpu", "mode": "training", "dtype": null, "suite": null, "hardware": null, "variant": null, "cause": "Accuracy failed for key name stem.weight.grad", "signature": "09da70de8fcddc27", "details": {"tensor": "stem.weight.grad", "status": "fail_accuracy"}, "good": {}, "bad": {}, "line": 2}',NULL,NULL,'{"core": "122433b109aee85586788e41b26148feb58053ea", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','{"core": "d27199fd234773c5a468d48df3d5823fd11f0494", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','{"core": "122433b109aee85586788e41b26148feb58053ea", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','{"core": "d27199fd234773c5a468d48df3d5823fd11f0494", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}',0,'3880e8540a122e33f50a663ce624a4a0','{"core": [3, 9], "ops": [1, 1]}','{"core": [5, 6]}','[]',NULL,0,1,0,'{}','13b0dbf0c500-055539df4a0b',0,NULL,NULL,30,NULL,0,'{"candidates": 6, "commits_left": 1, "minutes_left": 0, "no_culprit": 0.0003716550852484703, "likely": []}','[]',4.93499784999130497453e-01,'{"kind": "culprit", "commits": [{"repo": 0, "sha": "c63f5cf81422913c884e901c4fc645ecc87b4dc6", "parents": ["3da70c8f4afb15373fb99793e53d1d70dcfaa5a1"], "weight": 1.0204948767381543, "rebuilds": true, "overlays": false, "touches_ignored": false, "changes_test": false, "bumps": false, "drops": null, "reverts": null, "relands": null, "pins": []}], "confidence": 0.998876834595556, "proof": [25, 26, 27, 28, 29, 30], "before": ["3da70c8f4afb15373fb99793e53d1d70dcfaa5a1", "69ef726ba488d9b690c53dfce6a7b660babf0fa5"], "after": ["c63f5cf81422913c884e901c4fc645ecc87b4dc6", "69ef726ba488d9b690c53dfce6a7b660babf0fa5"], "rate_before": 0.0, "rate_after": 1.0, "level_before": null, "level_after": null, "rate_ruled_out": null, "left": [], "bumps": [], "dropped": null, "edges": [], "drift": false, "revert": null, "second_causes": []}','{"kind": "culprit", "commits": [{"repo": "core", "sha": "c63f5cf81422913c884e901c4fc645ecc87b4dc6", "subject": "Change 5 (#105)", "author": "Dev", "author_email": "dev@example.com", "time": "2025-06-15T20:06:40Z", "url": null, "pull_request": 105, "pull_request_url": null, "paths": ["marks/bug", "src/5.py"], "path_count": 2, "is_merge": false, "brought_in_by": [], "pins": [], "merged_by": null, "reverted_by": null, "relanded_by": null}], "confidence": 0.998876834595556, "summary": "core c63f5cf814 \"Change 5 (#105)\" broke resnet xpu training.", "proof": [{"run": 25, "pair": {"core": "c63f5cf81422913c884e901c4fc645ecc87b4dc6", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}, "outcome": "fail", "source": "built", "value": null}, {"run": 26, "pair": {"core": "3da70c8f4afb15373fb99793e53d1d70dcfaa5a1", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}, "outcome": "pass", "source": "built", "value": null}, {"run": 27, "pair": {"core": "c63f5cf81422913c884e901c4fc645ecc87b4dc6", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}, "outcome": "fail", "source": "built", "value": null}, {"run": 28, "pair": {"core": "3da70c8f4afb15373fb99793e53d1d70dcfaa5a1", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}, "outcome": "pass", "source": "built", "value": null}, {"run": 29, "pair": {"core": "c63f5cf81422913c884e901c4fc645ecc87b4dc6", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}, "outcome": "fail", "source": "built", "value": null}, {"run": 30, "pair": {"core": "c63f5cf81422913c884e901c4fc645ecc87b4dc6", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}, "outcome": "fail", "source": "built", "value": null}], "before": {"core": "3da70c8f4afb15373fb99793e53d1d70dcfaa5a1", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}, "after": {"core": "c63f5cf81422913c884e901c4fc645ecc87b4dc6", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}, "rate_before": 0.0, "rate_after": 1.0, "level_before": null, "level_after": null, "step": null, "metric": null, "unit": "", "drift": false, "rate_ruled_out": null, "left": [], "stopped_by": null, "revert": null, "unreverted": [], "dropped": null, "second_causes": [], "environment_changes": [], "layers": null, "control": {"builder": "builder/970eda/0", "tester": "builder/970eda/0", "device": "xpu", "build": "clean", "environment": [], "unsteady": [], "lasting_cache": false, "runs": [25, 26, 27, 28, 29, 30]}, "mishaps": [], "changed_test": false, "diagnosis": null}','culprit','c63f5cf81422913c884e901c4fc645ecc87b4dc6',NULL,1.79887091178146576878e+09,1.79887091593825602531e+09,1.79887091593825602531e+09,NULL,NULL,NULL,NULL,'core c63f5cf81422913c884e901c4fc645ecc87b4dc6 Change 5 (#105) Dev #105',NULL,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "bisections" VALUES(2,'running','504de1ad6e40a0d14b0b8cde1da55f0d','break','train',NULL,'vit','xpu','training',NULL,NULL,'{"kind": "accuracy", "model": "vit", "test_id": null, "device": "xpu", "mode": "training", "dtype": null, "suite": null, "hardware": null, "variant": null, "cause": "Accuracy failed for key name stem.weight.grad", "signature": "0f8107f7f9e4b847", "details": {"tensor": "stem.weight.grad", "status": "fail_accuracy"}, "good": {}, "bad": {}, "line": 2}',NULL,NULL,'{"core": "9ff41298b4784ca7efcd59304151b32dd0ce74c8", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','{}','{"core": "9ff41298b4784ca7efcd59304151b32dd0ce74c8", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','{"core": "d27199fd234773c5a468d48df3d5823fd11f0494", "ops": "888b9f1fd6fe4dc4fffd5fecd364d5c119dad8e4"}',0,'6330dc453c1f127c1a5999968c82a465','{"core": [1, 9], "ops": [1, 3]}',NULL,'["The bad core is taken as d27199fd23, the head of main.", "The bad ops is taken as 888b9f1fd6, the head of main."]',NULL,0,0,0,'{"suspects": [], "skipped": ["30d17ed9f680ef31e152f3645f6023b4cde837e6"], "doubted": {}, "budget_from": 0, "mishaps": [{"cause": "cache", "runs": [1, 2, 4, 9, 11, 13, 15, 17], "builds": [], "failing": "", "passing": "", "old": [], "new": [], "commits": []}]}','13b0dbf0c500-055539df4a0b',0,NULL,1798870936.00962,48,'Waiting for a worker with the device xpu. Start one with `lastgood worker --device xpu:0`.',1,'{"candidates": 10, "commits_left": 5, "minutes_left": 70.50860356924176, "no_culprit": 0.21629134533619257, "likely": []}','[]',6.37585009999838803196e-01,NULL,NULL,NULL,NULL,NULL,1.79887091184215879438e+09,1798870916.00962,NULL,NULL,NULL,'[{"kind": "skip", "first": "30d17ed9f680ef31e152f3645f6023b4cde837e6", "last": "30d17ed9f680ef31e152f3645f6023b4cde837e6", "words": "core 30d17ed9f6 \"Change 7 (#107)\""}]',NULL,NULL,'[{"kind": "cache", "summary": "A test with the lasting caches and checkouts differs from one with fresh ones, so the search tests with fresh ones.", "runs": [1, 2, 4, 9, 11, 13, 15, 17]}]',NULL,NULL,NULL,NULL,NULL,NULL);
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
	used_at DOUBLE NOT NULL, package TEXT, provenance JSON, 
	CONSTRAINT pk_builds PRIMARY KEY ("key"), 
	CONSTRAINT fk_builds_run_id FOREIGN KEY(run_id) REFERENCES runs (id)
);
INSERT INTO "builds" VALUES('14f9c5c6669040a4a6d10fbb3152ae1d','{"core": "3da70c8f4afb15373fb99793e53d1d70dcfaa5a1", "ops": "5dd2b5f449015e6897a02ef785580c4e37898ba0"}','built','13b0dbf0c500-055539df4a0b','ready',1,NULL,'builds/1-35f0392bc4b898b6.tar','03a979a6d940695b8d5236214a6ee38bc1c98e9ef2f1912ba6ca99cef20ca4ec',10240,2.15936630002033780328e-02,'build-logs/1-35f0392bc4b898b6.log','[]',1.79887091419680523879e+09,NULL,'{"key": "14f9c5c6669040a4a6d10fbb3152ae1d", "pair": {"core": "3da70c8f4afb15373fb99793e53d1d70dcfaa5a1", "ops": "5dd2b5f449015e6897a02ef785580c4e37898ba0"}, "source": "built", "recipe": "13b0dbf0c500-055539df4a0b", "builder": "builder/970eda/0", "clean": false, "beside": "", "base": null, "mixed": false, "lasting_cache": false}');
INSERT INTO "builds" VALUES('2862f7b02cb4213215b8816f88ce0d12','{"core": "42b65bb0487860c0c5497c631ddfac219a4d0e29", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','built','13b0dbf0c500-055539df4a0b','ready',3,NULL,'builds/3-fdf54092a75496a5.tar','03a979a6d940695b8d5236214a6ee38bc1c98e9ef2f1912ba6ca99cef20ca4ec',10240,1.80780359996788320131e-02,'build-logs/3-fdf54092a75496a5.log','[]',1.79887091263945913316e+09,NULL,'{"key": "2862f7b02cb4213215b8816f88ce0d12", "pair": {"core": "42b65bb0487860c0c5497c631ddfac219a4d0e29", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}, "source": "built", "recipe": "13b0dbf0c500-055539df4a0b", "builder": "builder/970eda/0", "clean": true, "beside": "", "base": null, "mixed": false, "lasting_cache": false}');
INSERT INTO "builds" VALUES('5c7ae010f9292340f64aac9176445af2','{"core": "a77701a91633108a31165d92e55e0a15c8da7ff7", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','built','13b0dbf0c500-055539df4a0b','ready',4,NULL,'builds/4-a8ea835e1e59fbeb.tar','03a979a6d940695b8d5236214a6ee38bc1c98e9ef2f1912ba6ca99cef20ca4ec',10240,3.56464540000160923227e-02,'build-logs/4-a8ea835e1e59fbeb.log','[]',1.7988709140353469849e+09,NULL,'{"key": "5c7ae010f9292340f64aac9176445af2", "pair": {"core": "a77701a91633108a31165d92e55e0a15c8da7ff7", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}, "source": "built", "recipe": "13b0dbf0c500-055539df4a0b", "builder": "builder/970eda/0", "clean": false, "beside": "", "base": null, "mixed": false, "lasting_cache": false}');
INSERT INTO "builds" VALUES('db488bd00382e5e169bd324287e26341','{"core": "122433b109aee85586788e41b26148feb58053ea", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','built','13b0dbf0c500-055539df4a0b','ready',6,NULL,'builds/6-1cd464bc277f0d2d.tar','03a979a6d940695b8d5236214a6ee38bc1c98e9ef2f1912ba6ca99cef20ca4ec',10240,2.40205750001223350409e-02,'build-logs/6-1cd464bc277f0d2d.log','[]',1.7988709128065023422e+09,NULL,'{"key": "db488bd00382e5e169bd324287e26341", "pair": {"core": "122433b109aee85586788e41b26148feb58053ea", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}, "source": "built", "recipe": "13b0dbf0c500-055539df4a0b", "builder": "builder/970eda/0", "clean": true, "beside": "", "base": null, "mixed": false, "lasting_cache": false}');
INSERT INTO "builds" VALUES('374944985578045eb1e14bd930439a30','{"core": "a77701a91633108a31165d92e55e0a15c8da7ff7", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','built','13b0dbf0c500-055539df4a0b','ready',7,NULL,'builds/7-667c24f6e32ec351.tar','03a979a6d940695b8d5236214a6ee38bc1c98e9ef2f1912ba6ca99cef20ca4ec',10240,2.43908779998491809237e-02,'build-logs/7-667c24f6e32ec351.log','[]',1.79887091446698117258e+09,NULL,'{"key": "374944985578045eb1e14bd930439a30", "pair": {"core": "a77701a91633108a31165d92e55e0a15c8da7ff7", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}, "source": "built", "recipe": "13b0dbf0c500-055539df4a0b", "builder": "builder/970eda/0", "clean": true, "beside": "db488bd00382e5e169bd324287e26341", "base": null, "mixed": false, "lasting_cache": false}');
INSERT INTO "builds" VALUES('27666ebebdcd561b90463f4a1930da93','{"core": "f1be05fda49f64ddbd24a4fad55c757512bd7f40", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','built','13b0dbf0c500-055539df4a0b','ready',22,NULL,'builds/22-c708599aad528b47.tar','af1e3b33222f039304ab5d680cfb044740b2a214c0f97c64f6041cf36033a045',10240,2.00389729998278198763e-02,'build-logs/22-c708599aad528b47.log','[]',1.79887091468389129634e+09,NULL,'{"key": "27666ebebdcd561b90463f4a1930da93", "pair": {"core": "f1be05fda49f64ddbd24a4fad55c757512bd7f40", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}, "source": "built", "recipe": "13b0dbf0c500-055539df4a0b", "builder": "builder/970eda/0", "clean": false, "beside": "", "base": null, "mixed": false, "lasting_cache": false}');
INSERT INTO "builds" VALUES('a82ccf022bb5575b0ba35e908087ff51','{"core": "3da70c8f4afb15373fb99793e53d1d70dcfaa5a1", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','built','13b0dbf0c500-055539df4a0b','ready',24,NULL,'builds/24-d97ca92e83d4e6b9.tar','eb7d1370abd6918c23e1f0dd69ff5eb3a83977da09bbf66ace23f8704f47c906',10240,5.11229589997128641698e-02,'build-logs/24-d97ca92e83d4e6b9.log','[]',1.79887091489817643168e+09,NULL,'{"key": "a82ccf022bb5575b0ba35e908087ff51", "pair": {"core": "3da70c8f4afb15373fb99793e53d1d70dcfaa5a1", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}, "source": "built", "recipe": "13b0dbf0c500-055539df4a0b", "builder": "builder/970eda/0", "clean": true, "beside": "", "base": null, "mixed": false, "lasting_cache": false}');
INSERT INTO "builds" VALUES('7f7f5f702627fa169329d0bebc391dca','{"core": "c63f5cf81422913c884e901c4fc645ecc87b4dc6", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','built','13b0dbf0c500-055539df4a0b','ready',25,NULL,'builds/25-411d64173cc5f09a.tar','0194a7d716a950ee8eb09d291ba9e9926f333eacf4c5c152e39b1dcbcffa228f',10240,4.59479579999424458947e-02,'build-logs/25-411d64173cc5f09a.log','[]',1798870916.00962,NULL,'{"key": "7f7f5f702627fa169329d0bebc391dca", "pair": {"core": "c63f5cf81422913c884e901c4fc645ecc87b4dc6", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}, "source": "built", "recipe": "13b0dbf0c500-055539df4a0b", "builder": "builder/970eda/0", "clean": true, "beside": "", "base": null, "mixed": false, "lasting_cache": false}');
INSERT INTO "builds" VALUES('a77b41d25fb61605c4f6b83ae05d8fcc','{"core": "3da70c8f4afb15373fb99793e53d1d70dcfaa5a1", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','built','13b0dbf0c500-055539df4a0b','ready',26,NULL,'builds/26-ed65e39955617921.tar','6309047eca1e23b027772114d839402427e9ee56cfac91cfac54c76814e988dc',10240,3.63555029998678946867e-02,'build-logs/26-ed65e39955617921.log','[]',1.79887091560756468772e+09,NULL,'{"key": "a77b41d25fb61605c4f6b83ae05d8fcc", "pair": {"core": "3da70c8f4afb15373fb99793e53d1d70dcfaa5a1", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}, "source": "built", "recipe": "13b0dbf0c500-055539df4a0b", "builder": "builder/970eda/0", "clean": true, "beside": "7f7f5f702627fa169329d0bebc391dca", "base": null, "mixed": false, "lasting_cache": false}');
CREATE TABLE case_bisections (
	case_id INTEGER NOT NULL, 
	bisection_id INTEGER NOT NULL, 
	good_id INTEGER, 
	bad_id INTEGER, 
	retracted BOOLEAN NOT NULL, 
	CONSTRAINT pk_case_bisections PRIMARY KEY (case_id, bisection_id), 
	CONSTRAINT fk_case_bisections_case_id FOREIGN KEY(case_id) REFERENCES ledger_cases (id), 
	CONSTRAINT fk_case_bisections_bisection_id FOREIGN KEY(bisection_id) REFERENCES bisections (id), 
	CONSTRAINT fk_case_bisections_good_id FOREIGN KEY(good_id) REFERENCES ledger_pairs (id), 
	CONSTRAINT fk_case_bisections_bad_id FOREIGN KEY(bad_id) REFERENCES ledger_pairs (id)
);
INSERT INTO "case_bisections" VALUES(1,1,2,3,0);
CREATE TABLE config_parts (
	name TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	CONSTRAINT pk_config_parts PRIMARY KEY (name)
);
CREATE TABLE launches (
	id INTEGER NOT NULL, 
	queue TEXT NOT NULL, 
	hardware TEXT, 
	started_at DOUBLE NOT NULL, 
	process TEXT, 
	failed_at DOUBLE, 
	error TEXT, 
	CONSTRAINT pk_launches PRIMARY KEY (id)
);
CREATE TABLE "ledger_cases" (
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
	owed BOOLEAN NOT NULL, 
	refusal TEXT, 
	hardware TEXT, 
	variant TEXT, 
	branch TEXT, 
	series TEXT, 
	unlisted_at DOUBLE, 
	retired_at DOUBLE, 
	inherited_from INTEGER, 
	inherited_to INTEGER, 
	first_depth INTEGER, 
	last_depth INTEGER, 
	slow_until INTEGER, 
	predecessor_id INTEGER, 
	start_id INTEGER, 
	CONSTRAINT pk_ledger_cases PRIMARY KEY (id), 
	CONSTRAINT fk_ledger_cases_good_id FOREIGN KEY(good_id) REFERENCES ledger_pairs (id), 
	CONSTRAINT fk_ledger_cases_newest_id FOREIGN KEY(newest_id) REFERENCES ledger_pairs (id), 
	CONSTRAINT fk_ledger_cases_bisection_id FOREIGN KEY(bisection_id) REFERENCES bisections (id), 
	CONSTRAINT fk_ledger_cases_bad_id FOREIGN KEY(bad_id) REFERENCES ledger_pairs (id), 
	CONSTRAINT uq_ledger_cases_key UNIQUE ("key"), 
	CONSTRAINT fk_ledger_cases_predecessor_id FOREIGN KEY(predecessor_id) REFERENCES ledger_cases (id), 
	CONSTRAINT fk_ledger_cases_start_id FOREIGN KEY(start_id) REFERENCES ledger_pairs (id)
);
INSERT INTO "ledger_cases" VALUES(1,'dd70d1da7bb5bef61622f3b52e666ed0','train',NULL,'resnet','xpu','training',NULL,NULL,1,NULL,1.79887091174787807461e+09,'failing',4,5,3,NULL,NULL,0,1,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,2,10,NULL,NULL,4);
INSERT INTO "ledger_cases" VALUES(2,'65952ea2b8868f52002c3461a312d425','train',NULL,'bert','xpu','training',NULL,NULL,1,NULL,1.79887091174787807461e+09,'passing',3,NULL,3,NULL,NULL,0,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,NULL,2,10,NULL,NULL,3);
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
	mark VARCHAR(32) NOT NULL, repeats JSON, slow_until INTEGER, inherited BOOLEAN, checkpoint TEXT, 
	CONSTRAINT pk_ledger_entries PRIMARY KEY (case_id, pair_id, source), 
	CONSTRAINT fk_ledger_entries_case_id FOREIGN KEY(case_id) REFERENCES ledger_cases (id), 
	CONSTRAINT fk_ledger_entries_pair_id FOREIGN KEY(pair_id) REFERENCES ledger_pairs (id)
);
INSERT INTO "ledger_entries" VALUES(1,1,-1,1,0,NULL,NULL,NULL,NULL,'good',NULL,NULL,NULL,'["passing",1,null,1,null,null,0,1,2,2,null,null]');
INSERT INTO "ledger_entries" VALUES(2,1,-1,1,0,NULL,NULL,NULL,NULL,'good',NULL,NULL,NULL,'["passing",1,null,1,null,null,0,1,2,2,null,null]');
INSERT INTO "ledger_entries" VALUES(1,2,-2,1,0,NULL,NULL,NULL,NULL,'good',NULL,NULL,NULL,'["passing",2,null,2,null,null,0,2,2,4,null,null]');
INSERT INTO "ledger_entries" VALUES(2,2,-2,1,0,NULL,NULL,NULL,NULL,'good',NULL,NULL,NULL,'["passing",2,null,2,null,null,0,2,2,4,null,null]');
INSERT INTO "ledger_entries" VALUES(1,3,-3,0,1,NULL,NULL,'{"kind": "accuracy", "model": "resnet", "test_id": null, "device": "xpu", "mode": "training", "dtype": null, "suite": null, "hardware": null, "variant": null, "cause": "Accuracy failed for key name stem.weight.grad", "signature": "09da70de8fcddc27", "details": {"tensor": "stem.weight.grad", "status": "fail_accuracy"}, "good": {}, "bad": {}, "line": 2}',NULL,'failed',NULL,NULL,NULL,'["failing",4,5,3,null,null,0,4,2,10,null,null]');
INSERT INTO "ledger_entries" VALUES(2,3,-3,1,0,NULL,NULL,NULL,NULL,'good',NULL,NULL,NULL,'["passing",3,null,3,null,null,0,3,2,10,null,null]');
INSERT INTO "ledger_entries" VALUES(1,4,1,1,0,NULL,NULL,NULL,NULL,'good',NULL,NULL,NULL,NULL);
INSERT INTO "ledger_entries" VALUES(1,5,1,0,1,NULL,NULL,NULL,NULL,'failed',NULL,NULL,NULL,NULL);
CREATE TABLE ledger_pairs (
	id INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	commits JSON NOT NULL, 
	depths JSON NOT NULL, 
	depth INTEGER NOT NULL, 
	on_branch BOOLEAN NOT NULL, 
	time DOUBLE NOT NULL, branch TEXT, fork JSON, 
	CONSTRAINT pk_ledger_pairs PRIMARY KEY (id), 
	CONSTRAINT uq_ledger_pairs_key UNIQUE ("key")
);
INSERT INTO "ledger_pairs" VALUES(1,'526d3644428641f439a20f4461872b62','{"core": "9ff41298b4784ca7efcd59304151b32dd0ce74c8", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','{"core": 1, "ops": 1}',2,1,1750000000.0,NULL,NULL);
INSERT INTO "ledger_pairs" VALUES(2,'5676201bc94e7e75a9d00044bd80ab28','{"core": "122433b109aee85586788e41b26148feb58053ea", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','{"core": 3, "ops": 1}',4,1,1750007200.0,NULL,NULL);
INSERT INTO "ledger_pairs" VALUES(3,'8275a290aa9917e8eedaad8d87b2090a','{"core": "d27199fd234773c5a468d48df3d5823fd11f0494", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','{"core": 9, "ops": 1}',10,1,1750028800.0,NULL,NULL);
INSERT INTO "ledger_pairs" VALUES(4,'3b48adb3745fd4fa369e1538a6d630bb','{"core": "3da70c8f4afb15373fb99793e53d1d70dcfaa5a1", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','{"core": 5, "ops": 1}',6,1,1750014400.0,NULL,NULL);
INSERT INTO "ledger_pairs" VALUES(5,'8b840a9b23a2b28f8c571f342536d9c1','{"core": "c63f5cf81422913c884e901c4fc645ecc87b4dc6", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','{"core": 6, "ops": 1}',7,1,1750018000.0,NULL,NULL);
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
CREATE TABLE outbox_lanes (
	notifier TEXT NOT NULL, 
	free_at DOUBLE NOT NULL, rested_at DOUBLE, 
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
CREATE TABLE paused_builders (
	slot TEXT NOT NULL, 
	why TEXT NOT NULL, 
	CONSTRAINT pk_paused_builders PRIMARY KEY (slot)
);
CREATE TABLE red_night_followers (
	case_id INTEGER NOT NULL, 
	canary_id INTEGER NOT NULL, 
	CONSTRAINT pk_red_night_followers PRIMARY KEY (case_id), 
	CONSTRAINT fk_red_night_followers_case_id FOREIGN KEY(case_id) REFERENCES ledger_cases (id), 
	CONSTRAINT fk_red_night_followers_canary_id FOREIGN KEY(canary_id) REFERENCES red_nights (canary_id)
);
CREATE TABLE red_nights (
	canary_id INTEGER NOT NULL, 
	created_at DOUBLE NOT NULL, 
	CONSTRAINT pk_red_nights PRIMARY KEY (canary_id), 
	CONSTRAINT fk_red_nights_canary_id FOREIGN KEY(canary_id) REFERENCES bisections (id)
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
	created_at DOUBLE NOT NULL, fields JSON, 
	CONSTRAINT pk_reports PRIMARY KEY (id), 
	CONSTRAINT uq_reports_digest UNIQUE (digest)
);
INSERT INTO "reports" VALUES(1,'2f39a391f833294a26fe21eebe0eb663','reports/5e26233ae781d75f41b1957ac4d70deb73d021b4ea8c7be5f9e629ff99b89a04.log','{"failed": true, "good": {}, "bad": {}, "environment": {}, "findings": [{"kind": "accuracy", "model": "vit", "test_id": null, "device": "xpu", "mode": "training", "dtype": null, "suite": null, "hardware": null, "variant": null, "cause": "Accuracy failed for key name stem.weight.grad", "signature": "0f8107f7f9e4b847", "details": {"tensor": "stem.weight.grad", "status": "fail_accuracy"}, "good": {}, "bad": {}, "line": 2}], "why": null}',NULL,1.79887091184215879438e+09,'{"good": {"core": "9ff41298b4784ca7efcd59304151b32dd0ce74c8", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}, "name": ""}');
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
	finished_at DOUBLE, token TEXT, overdue_since DOUBLE, "plan" JSON, pins JSON, packages JSON, provenance JSON, binary JSON, unreverted JSON, awaits TEXT, how TEXT, set_aside TEXT, lasting_cache BOOLEAN, 
	CONSTRAINT pk_runs PRIMARY KEY (id), 
	CONSTRAINT fk_runs_bisection_id FOREIGN KEY(bisection_id) REFERENCES bisections (id)
);
INSERT INTO "runs" VALUES(1,2,'search','{"core": "3da70c8f4afb15373fb99793e53d1d70dcfaa5a1", "ops": "5dd2b5f449015e6897a02ef785580c4e37898ba0"}','built','13b0dbf0c500-055539df4a0b','14f9c5c6669040a4a6d10fbb3152ae1d','{}','done','test:xpu',0.0,'builder/970eda/0',NULL,NULL,0,NULL,'fail',NULL,'Accuracy failed for key name stem.weight.grad','{"kind": "accuracy", "model": null, "test_id": null, "device": null, "mode": null, "dtype": null, "suite": null, "hardware": null, "variant": null, "cause": "Accuracy failed for key name stem.weight.grad", "signature": "bcec4a84fa17044e", "details": {"tensor": "stem.weight.grad", "status": "fail_accuracy"}, "good": {}, "bad": {}, "line": 1}',NULL,0,'build-logs/1-35f0392bc4b898b6.log','runs/1/2d8db19a2b04002f/test.log','{}',0,0,1,0,2.15936630002033780328e-02,0.0255190110001422,1.79887091189168858533e+09,1.79887091203333973881e+09,1.79887091218772935874e+09,NULL,NULL,'{}',NULL,NULL,'{"key": "14f9c5c6669040a4a6d10fbb3152ae1d", "pair": {"core": "3da70c8f4afb15373fb99793e53d1d70dcfaa5a1", "ops": "5dd2b5f449015e6897a02ef785580c4e37898ba0"}, "source": "built", "recipe": "13b0dbf0c500-055539df4a0b", "builder": "builder/970eda/0", "clean": false, "beside": "", "base": null, "mixed": false, "lasting_cache": false}',NULL,NULL,'14f9c5c6669040a4a6d10fbb3152ae1d','build','A test with the lasting caches and checkouts differs from one with fresh ones.',0);
INSERT INTO "runs" VALUES(2,2,'search','{"core": "3da70c8f4afb15373fb99793e53d1d70dcfaa5a1", "ops": "5dd2b5f449015e6897a02ef785580c4e37898ba0"}','built','13b0dbf0c500-055539df4a0b','14f9c5c6669040a4a6d10fbb3152ae1d','{}','done','test:xpu',0.0,'builder/970eda/0',NULL,NULL,0,NULL,'fail',NULL,'Accuracy failed for key name stem.weight.grad','{"kind": "accuracy", "model": null, "test_id": null, "device": null, "mode": null, "dtype": null, "suite": null, "hardware": null, "variant": null, "cause": "Accuracy failed for key name stem.weight.grad", "signature": "bcec4a84fa17044e", "details": {"tensor": "stem.weight.grad", "status": "fail_accuracy"}, "good": {}, "bad": {}, "line": 1}',NULL,0,'build-logs/1-35f0392bc4b898b6.log','runs/2/bb874630efbe11b9/test.log','{}',0,0,0,0,0.0,1.54751129998658143449e-02,1.79887091220040678976e+09,1.79887091221513533596e+09,1798870912.24879,NULL,NULL,'{"build": "14f9c5c6669040a4a6d10fbb3152ae1d"}',NULL,NULL,'{"key": "14f9c5c6669040a4a6d10fbb3152ae1d", "pair": {"core": "3da70c8f4afb15373fb99793e53d1d70dcfaa5a1", "ops": "5dd2b5f449015e6897a02ef785580c4e37898ba0"}, "source": "built", "recipe": "13b0dbf0c500-055539df4a0b", "builder": "builder/970eda/0", "clean": false, "beside": "", "base": null, "mixed": false, "lasting_cache": false}',NULL,NULL,NULL,'cached','A test with the lasting caches and checkouts differs from one with fresh ones.',0);
INSERT INTO "runs" VALUES(3,2,'search','{"core": "42b65bb0487860c0c5497c631ddfac219a4d0e29", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','built','13b0dbf0c500-055539df4a0b','2862f7b02cb4213215b8816f88ce0d12','{}','done','test:xpu',0.0,'builder/970eda/0',NULL,NULL,0,NULL,'pass',NULL,NULL,NULL,NULL,0,'build-logs/3-fdf54092a75496a5.log','runs/3/c989c696f666c7b1/test.log','{}',0,0,1,0,1.80780359996788320131e-02,2.03492460000234132166e-02,1.79887091226373267175e+09,1.79887091227920746798e+09,1.79887091247971558569e+09,NULL,NULL,'{"clean_build": true, "clean_test": true}',NULL,NULL,'{"key": "2862f7b02cb4213215b8816f88ce0d12", "pair": {"core": "42b65bb0487860c0c5497c631ddfac219a4d0e29", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}, "source": "built", "recipe": "13b0dbf0c500-055539df4a0b", "builder": "builder/970eda/0", "clean": true, "beside": "", "base": null, "mixed": false, "lasting_cache": false}',NULL,NULL,'2862f7b02cb4213215b8816f88ce0d12','clean build',NULL,0);
INSERT INTO "runs" VALUES(4,2,'search','{"core": "a77701a91633108a31165d92e55e0a15c8da7ff7", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','built','13b0dbf0c500-055539df4a0b','5c7ae010f9292340f64aac9176445af2','{}','done','test:xpu',0.0,'builder/970eda/0',NULL,NULL,0,NULL,'fail',NULL,'Accuracy failed for key name stem.weight.grad','{"kind": "accuracy", "model": null, "test_id": null, "device": null, "mode": null, "dtype": null, "suite": null, "hardware": null, "variant": null, "cause": "Accuracy failed for key name stem.weight.grad", "signature": "bcec4a84fa17044e", "details": {"tensor": "stem.weight.grad", "status": "fail_accuracy"}, "good": {}, "bad": {}, "line": 1}',NULL,0,'build-logs/4-a8ea835e1e59fbeb.log','runs/4/1b69a5384b74021b/test.log','{}',0,0,1,0,3.56464540000160923227e-02,1.58447550002165371552e-02,1.79887091249657368663e+09,1.79887091250912523271e+09,1.79887091262387967109e+09,NULL,NULL,'{}',NULL,NULL,'{"key": "5c7ae010f9292340f64aac9176445af2", "pair": {"core": "a77701a91633108a31165d92e55e0a15c8da7ff7", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}, "source": "built", "recipe": "13b0dbf0c500-055539df4a0b", "builder": "builder/970eda/0", "clean": false, "beside": "", "base": null, "mixed": false, "lasting_cache": false}',NULL,NULL,'5c7ae010f9292340f64aac9176445af2','build','A test with the lasting caches and checkouts differs from one with fresh ones.',0);
INSERT INTO "runs" VALUES(5,2,'search','{"core": "42b65bb0487860c0c5497c631ddfac219a4d0e29", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','built','13b0dbf0c500-055539df4a0b','2862f7b02cb4213215b8816f88ce0d12','{}','done','test:xpu',0.0,'builder/970eda/0',NULL,NULL,0,NULL,'pass',NULL,NULL,NULL,NULL,0,'build-logs/3-fdf54092a75496a5.log','runs/5/55bb39c9ba645242/test.log','{}',0,0,0,0,0.0,1.91409429999112035147e-02,1.79887091263945913316e+09,1.79887091265183830259e+09,1.79887091269548678399e+09,NULL,NULL,'{"build": "2862f7b02cb4213215b8816f88ce0d12", "clean_test": true}',NULL,NULL,'{"key": "2862f7b02cb4213215b8816f88ce0d12", "pair": {"core": "42b65bb0487860c0c5497c631ddfac219a4d0e29", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}, "source": "built", "recipe": "13b0dbf0c500-055539df4a0b", "builder": "builder/970eda/0", "clean": true, "beside": "", "base": null, "mixed": false, "lasting_cache": false}',NULL,NULL,NULL,'cached',NULL,0);
INSERT INTO "runs" VALUES(6,2,'search','{"core": "122433b109aee85586788e41b26148feb58053ea", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','built','13b0dbf0c500-055539df4a0b','db488bd00382e5e169bd324287e26341','{}','done','test:xpu',0.0,'builder/970eda/0',NULL,NULL,0,NULL,'pass',NULL,NULL,NULL,NULL,0,'build-logs/6-1cd464bc277f0d2d.log','runs/6/bf01d716b302845d/test.log','{}',0,0,1,0,2.40205750001223350409e-02,3.23349919999600388109e-02,1.79887091272074174878e+09,1.79887091274394965174e+09,1.79887091289634656909e+09,NULL,NULL,'{"clean_build": true, "clean_test": true}',NULL,NULL,'{"key": "db488bd00382e5e169bd324287e26341", "pair": {"core": "122433b109aee85586788e41b26148feb58053ea", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}, "source": "built", "recipe": "13b0dbf0c500-055539df4a0b", "builder": "builder/970eda/0", "clean": true, "beside": "", "base": null, "mixed": false, "lasting_cache": false}',NULL,NULL,'db488bd00382e5e169bd324287e26341','clean build',NULL,0);
INSERT INTO "runs" VALUES(7,2,'control','{"core": "a77701a91633108a31165d92e55e0a15c8da7ff7", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','built','13b0dbf0c500-055539df4a0b','374944985578045eb1e14bd930439a30','{}','done','test:xpu',0.0,'builder/970eda/0',NULL,NULL,0,NULL,'pass',NULL,NULL,NULL,NULL,0,'build-logs/7-667c24f6e32ec351.log','runs/7/a0b6f1558a680750/test.log','{}',0,0,1,0,2.43908779998491809237e-02,2.80936320000364503357e-02,1.79887091291317558284e+09,1.79887091292782974249e+09,1.79887091307651233668e+09,NULL,NULL,'{"role": "control", "clean_build": true, "beside": "db488bd00382e5e169bd324287e26341", "builder": "builder/970eda/0", "clean_test": true, "tester": "builder/970eda/0"}',NULL,NULL,'{"key": "374944985578045eb1e14bd930439a30", "pair": {"core": "a77701a91633108a31165d92e55e0a15c8da7ff7", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}, "source": "built", "recipe": "13b0dbf0c500-055539df4a0b", "builder": "builder/970eda/0", "clean": true, "beside": "db488bd00382e5e169bd324287e26341", "base": null, "mixed": false, "lasting_cache": false}',NULL,NULL,'374944985578045eb1e14bd930439a30','clean build',NULL,0);
INSERT INTO "runs" VALUES(8,2,'control','{"core": "a77701a91633108a31165d92e55e0a15c8da7ff7", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','built','13b0dbf0c500-055539df4a0b','5c7ae010f9292340f64aac9176445af2','{}','done','test:xpu',0.0,'builder/970eda/0',NULL,NULL,0,NULL,'pass',NULL,NULL,NULL,NULL,0,'build-logs/4-a8ea835e1e59fbeb.log','runs/8/ba0b99a76ab37353/test.log','{}',0,0,0,0,0.0,4.96142470001359470188e-02,1.79887091308946728707e+09,1.79887091309868144993e+09,1.79887091317244577409e+09,NULL,NULL,'{"role": "diagnosis", "build": "5c7ae010f9292340f64aac9176445af2", "clean_test": true, "tester": "builder/970eda/0"}',NULL,NULL,'{"key": "5c7ae010f9292340f64aac9176445af2", "pair": {"core": "a77701a91633108a31165d92e55e0a15c8da7ff7", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}, "source": "built", "recipe": "13b0dbf0c500-055539df4a0b", "builder": "builder/970eda/0", "clean": false, "beside": "", "base": null, "mixed": false, "lasting_cache": false}',NULL,NULL,NULL,'cached',NULL,0);
INSERT INTO "runs" VALUES(9,2,'control','{"core": "a77701a91633108a31165d92e55e0a15c8da7ff7", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','built','13b0dbf0c500-055539df4a0b','5c7ae010f9292340f64aac9176445af2','{}','done','test:xpu',0.0,'builder/970eda/0',NULL,NULL,0,NULL,'fail',NULL,'Accuracy failed for key name stem.weight.grad','{"kind": "accuracy", "model": null, "test_id": null, "device": null, "mode": null, "dtype": null, "suite": null, "hardware": null, "variant": null, "cause": "Accuracy failed for key name stem.weight.grad", "signature": "bcec4a84fa17044e", "details": {"tensor": "stem.weight.grad", "status": "fail_accuracy"}, "good": {}, "bad": {}, "line": 1}',NULL,0,'build-logs/4-a8ea835e1e59fbeb.log','runs/9/f4bf693650242bd8/test.log','{}',0,0,0,0,0.0,1.80568149999089655466e-02,1.79887091318344759941e+09,1.79887091319055485725e+09,1.79887091321935701365e+09,NULL,NULL,'{"role": "diagnosis", "build": "5c7ae010f9292340f64aac9176445af2", "tester": "builder/970eda/0"}',NULL,NULL,'{"key": "5c7ae010f9292340f64aac9176445af2", "pair": {"core": "a77701a91633108a31165d92e55e0a15c8da7ff7", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}, "source": "built", "recipe": "13b0dbf0c500-055539df4a0b", "builder": "builder/970eda/0", "clean": false, "beside": "", "base": null, "mixed": false, "lasting_cache": false}',NULL,NULL,NULL,'cached','A test with the lasting caches and checkouts differs from one with fresh ones.',0);
INSERT INTO "runs" VALUES(10,2,'control','{"core": "a77701a91633108a31165d92e55e0a15c8da7ff7", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','built','13b0dbf0c500-055539df4a0b','5c7ae010f9292340f64aac9176445af2','{}','done','test:xpu',0.0,'builder/970eda/0',NULL,NULL,0,NULL,'pass',NULL,NULL,NULL,NULL,0,'build-logs/4-a8ea835e1e59fbeb.log','runs/10/d4e7d342b27beb8a/test.log','{}',0,0,0,0,0.0,2.10392760000104317441e-02,1.798870913233928442e+09,1.7988709132462189198e+09,1.79887091328669404986e+09,NULL,NULL,'{"role": "diagnosis", "build": "5c7ae010f9292340f64aac9176445af2", "clean_test": true, "tester": "builder/970eda/0"}',NULL,NULL,'{"key": "5c7ae010f9292340f64aac9176445af2", "pair": {"core": "a77701a91633108a31165d92e55e0a15c8da7ff7", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}, "source": "built", "recipe": "13b0dbf0c500-055539df4a0b", "builder": "builder/970eda/0", "clean": false, "beside": "", "base": null, "mixed": false, "lasting_cache": false}',NULL,NULL,NULL,'cached',NULL,0);
INSERT INTO "runs" VALUES(11,2,'control','{"core": "a77701a91633108a31165d92e55e0a15c8da7ff7", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','built','13b0dbf0c500-055539df4a0b','5c7ae010f9292340f64aac9176445af2','{}','done','test:xpu',0.0,'builder/970eda/0',NULL,NULL,0,NULL,'fail',NULL,'Accuracy failed for key name stem.weight.grad','{"kind": "accuracy", "model": null, "test_id": null, "device": null, "mode": null, "dtype": null, "suite": null, "hardware": null, "variant": null, "cause": "Accuracy failed for key name stem.weight.grad", "signature": "bcec4a84fa17044e", "details": {"tensor": "stem.weight.grad", "status": "fail_accuracy"}, "good": {}, "bad": {}, "line": 1}',NULL,0,'build-logs/4-a8ea835e1e59fbeb.log','runs/11/f107a9a154801ef6/test.log','{}',0,0,0,0,0.0,3.9838159999817435164e-02,1.79887091329717111582e+09,1.79887091332236599919e+09,1.79887091338788819312e+09,NULL,NULL,'{"role": "diagnosis", "build": "5c7ae010f9292340f64aac9176445af2", "tester": "builder/970eda/0"}',NULL,NULL,'{"key": "5c7ae010f9292340f64aac9176445af2", "pair": {"core": "a77701a91633108a31165d92e55e0a15c8da7ff7", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}, "source": "built", "recipe": "13b0dbf0c500-055539df4a0b", "builder": "builder/970eda/0", "clean": false, "beside": "", "base": null, "mixed": false, "lasting_cache": false}',NULL,NULL,NULL,'cached','A test with the lasting caches and checkouts differs from one with fresh ones.',0);
INSERT INTO "runs" VALUES(12,2,'control','{"core": "a77701a91633108a31165d92e55e0a15c8da7ff7", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','built','13b0dbf0c500-055539df4a0b','5c7ae010f9292340f64aac9176445af2','{}','done','test:xpu',0.0,'builder/970eda/0',NULL,NULL,0,NULL,'pass',NULL,NULL,NULL,NULL,0,'build-logs/4-a8ea835e1e59fbeb.log','runs/12/6831d1ce032f0e34/test.log','{}',0,0,0,0,0.0,2.45677200000500306487e-02,1798870913.40537,1.79887091343021917342e+09,1.79887091349428653716e+09,NULL,NULL,'{"role": "diagnosis", "build": "5c7ae010f9292340f64aac9176445af2", "clean_test": true, "tester": "builder/970eda/0"}',NULL,NULL,'{"key": "5c7ae010f9292340f64aac9176445af2", "pair": {"core": "a77701a91633108a31165d92e55e0a15c8da7ff7", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}, "source": "built", "recipe": "13b0dbf0c500-055539df4a0b", "builder": "builder/970eda/0", "clean": false, "beside": "", "base": null, "mixed": false, "lasting_cache": false}',NULL,NULL,NULL,'cached',NULL,0);
INSERT INTO "runs" VALUES(13,2,'control','{"core": "a77701a91633108a31165d92e55e0a15c8da7ff7", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','built','13b0dbf0c500-055539df4a0b','5c7ae010f9292340f64aac9176445af2','{}','done','test:xpu',0.0,'builder/970eda/0',NULL,NULL,0,NULL,'fail',NULL,'Accuracy failed for key name stem.weight.grad','{"kind": "accuracy", "model": null, "test_id": null, "device": null, "mode": null, "dtype": null, "suite": null, "hardware": null, "variant": null, "cause": "Accuracy failed for key name stem.weight.grad", "signature": "bcec4a84fa17044e", "details": {"tensor": "stem.weight.grad", "status": "fail_accuracy"}, "good": {}, "bad": {}, "line": 1}',NULL,0,'build-logs/4-a8ea835e1e59fbeb.log','runs/13/88c4727e97892dec/test.log','{}',0,0,0,0,0.0,2.55554149998715729452e-02,1.79887091351841783525e+09,1798870913.53542,1.79887091358402228351e+09,NULL,NULL,'{"role": "diagnosis", "build": "5c7ae010f9292340f64aac9176445af2", "tester": "builder/970eda/0"}',NULL,NULL,'{"key": "5c7ae010f9292340f64aac9176445af2", "pair": {"core": "a77701a91633108a31165d92e55e0a15c8da7ff7", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}, "source": "built", "recipe": "13b0dbf0c500-055539df4a0b", "builder": "builder/970eda/0", "clean": false, "beside": "", "base": null, "mixed": false, "lasting_cache": false}',NULL,NULL,NULL,'cached','A test with the lasting caches and checkouts differs from one with fresh ones.',0);
INSERT INTO "runs" VALUES(14,2,'control','{"core": "a77701a91633108a31165d92e55e0a15c8da7ff7", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','built','13b0dbf0c500-055539df4a0b','5c7ae010f9292340f64aac9176445af2','{}','done','test:xpu',0.0,'builder/970eda/0',NULL,NULL,0,NULL,'pass',NULL,NULL,NULL,NULL,0,'build-logs/4-a8ea835e1e59fbeb.log','runs/14/cfc070b22531b154/test.log','{}',0,0,0,0,0.0,2.86317359996246523223e-02,1.79887091361499428746e+09,1.79887091363342094428e+09,1.79887091368118023871e+09,NULL,NULL,'{"role": "diagnosis", "build": "5c7ae010f9292340f64aac9176445af2", "clean_test": true, "tester": "builder/970eda/0"}',NULL,NULL,'{"key": "5c7ae010f9292340f64aac9176445af2", "pair": {"core": "a77701a91633108a31165d92e55e0a15c8da7ff7", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}, "source": "built", "recipe": "13b0dbf0c500-055539df4a0b", "builder": "builder/970eda/0", "clean": false, "beside": "", "base": null, "mixed": false, "lasting_cache": false}',NULL,NULL,NULL,'cached',NULL,0);
INSERT INTO "runs" VALUES(15,2,'control','{"core": "a77701a91633108a31165d92e55e0a15c8da7ff7", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','built','13b0dbf0c500-055539df4a0b','5c7ae010f9292340f64aac9176445af2','{}','done','test:xpu',0.0,'builder/970eda/0',NULL,NULL,0,NULL,'fail',NULL,'Accuracy failed for key name stem.weight.grad','{"kind": "accuracy", "model": null, "test_id": null, "device": null, "mode": null, "dtype": null, "suite": null, "hardware": null, "variant": null, "cause": "Accuracy failed for key name stem.weight.grad", "signature": "bcec4a84fa17044e", "details": {"tensor": "stem.weight.grad", "status": "fail_accuracy"}, "good": {}, "bad": {}, "line": 1}',NULL,0,'build-logs/4-a8ea835e1e59fbeb.log','runs/15/cdb23cb92f205237/test.log','{}',0,0,0,0,0.0,0.0349929889998748,1.7988709136953954697e+09,1.79887091371841740606e+09,1.79887091377927827839e+09,NULL,NULL,'{"role": "diagnosis", "build": "5c7ae010f9292340f64aac9176445af2", "tester": "builder/970eda/0"}',NULL,NULL,'{"key": "5c7ae010f9292340f64aac9176445af2", "pair": {"core": "a77701a91633108a31165d92e55e0a15c8da7ff7", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}, "source": "built", "recipe": "13b0dbf0c500-055539df4a0b", "builder": "builder/970eda/0", "clean": false, "beside": "", "base": null, "mixed": false, "lasting_cache": false}',NULL,NULL,NULL,'cached','A test with the lasting caches and checkouts differs from one with fresh ones.',0);
INSERT INTO "runs" VALUES(16,2,'control','{"core": "a77701a91633108a31165d92e55e0a15c8da7ff7", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','built','13b0dbf0c500-055539df4a0b','5c7ae010f9292340f64aac9176445af2','{}','done','test:xpu',0.0,'builder/970eda/0',NULL,NULL,0,NULL,'pass',NULL,NULL,NULL,NULL,0,'build-logs/4-a8ea835e1e59fbeb.log','runs/16/57263b93b9afb9ed/test.log','{}',0,0,0,0,0.0,0.0400618530002248,1798870913.81289,1.79887091383015632626e+09,1.79887091390963983535e+09,NULL,NULL,'{"role": "diagnosis", "build": "5c7ae010f9292340f64aac9176445af2", "clean_test": true, "tester": "builder/970eda/0"}',NULL,NULL,'{"key": "5c7ae010f9292340f64aac9176445af2", "pair": {"core": "a77701a91633108a31165d92e55e0a15c8da7ff7", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}, "source": "built", "recipe": "13b0dbf0c500-055539df4a0b", "builder": "builder/970eda/0", "clean": false, "beside": "", "base": null, "mixed": false, "lasting_cache": false}',NULL,NULL,NULL,'cached',NULL,0);
INSERT INTO "runs" VALUES(17,2,'control','{"core": "a77701a91633108a31165d92e55e0a15c8da7ff7", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','built','13b0dbf0c500-055539df4a0b','5c7ae010f9292340f64aac9176445af2','{}','done','test:xpu',0.0,'builder/970eda/0',NULL,NULL,0,NULL,'fail',NULL,'Accuracy failed for key name stem.weight.grad','{"kind": "accuracy", "model": null, "test_id": null, "device": null, "mode": null, "dtype": null, "suite": null, "hardware": null, "variant": null, "cause": "Accuracy failed for key name stem.weight.grad", "signature": "bcec4a84fa17044e", "details": {"tensor": "stem.weight.grad", "status": "fail_accuracy"}, "good": {}, "bad": {}, "line": 1}',NULL,0,'build-logs/4-a8ea835e1e59fbeb.log','runs/17/c82dc9b148c417a6/test.log','{}',0,0,0,0,0.0,2.15303790000689332373e-02,1.79887091393267202379e+09,1.79887091395428061479e+09,1.79887091400722336775e+09,NULL,NULL,'{"role": "diagnosis", "build": "5c7ae010f9292340f64aac9176445af2", "tester": "builder/970eda/0"}',NULL,NULL,'{"key": "5c7ae010f9292340f64aac9176445af2", "pair": {"core": "a77701a91633108a31165d92e55e0a15c8da7ff7", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}, "source": "built", "recipe": "13b0dbf0c500-055539df4a0b", "builder": "builder/970eda/0", "clean": false, "beside": "", "base": null, "mixed": false, "lasting_cache": false}',NULL,NULL,NULL,'cached','A test with the lasting caches and checkouts differs from one with fresh ones.',0);
INSERT INTO "runs" VALUES(18,2,'control','{"core": "a77701a91633108a31165d92e55e0a15c8da7ff7", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','built','13b0dbf0c500-055539df4a0b','5c7ae010f9292340f64aac9176445af2','{}','done','test:xpu',0.0,'builder/970eda/0',NULL,NULL,0,NULL,'pass',NULL,NULL,NULL,NULL,0,'build-logs/4-a8ea835e1e59fbeb.log','runs/18/f2f9c069e49d23ef/test.log','{}',0,0,0,0,0.0,3.20874830003958777524e-02,1.7988709140353469849e+09,1.79887091407053613658e+09,1.79887091414541268352e+09,NULL,NULL,'{"role": "diagnosis", "build": "5c7ae010f9292340f64aac9176445af2", "clean_test": true, "tester": "builder/970eda/0"}',NULL,NULL,'{"key": "5c7ae010f9292340f64aac9176445af2", "pair": {"core": "a77701a91633108a31165d92e55e0a15c8da7ff7", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}, "source": "built", "recipe": "13b0dbf0c500-055539df4a0b", "builder": "builder/970eda/0", "clean": false, "beside": "", "base": null, "mixed": false, "lasting_cache": false}',NULL,NULL,NULL,'cached',NULL,0);
INSERT INTO "runs" VALUES(19,2,'search','{"core": "3da70c8f4afb15373fb99793e53d1d70dcfaa5a1", "ops": "5dd2b5f449015e6897a02ef785580c4e37898ba0"}','built','13b0dbf0c500-055539df4a0b','14f9c5c6669040a4a6d10fbb3152ae1d','{}','done','test:xpu',0.0,'builder/970eda/0',NULL,NULL,0,NULL,'pass',NULL,NULL,NULL,NULL,0,'build-logs/1-35f0392bc4b898b6.log','runs/19/994f847c99789f5c/test.log','{}',0,0,0,0,0.0,2.11216389998298836871e-02,1.79887091419680523879e+09,1.798870914232215643e+09,1.79887091428956747058e+09,NULL,NULL,'{"build": "14f9c5c6669040a4a6d10fbb3152ae1d", "clean_test": true}',NULL,NULL,'{"key": "14f9c5c6669040a4a6d10fbb3152ae1d", "pair": {"core": "3da70c8f4afb15373fb99793e53d1d70dcfaa5a1", "ops": "5dd2b5f449015e6897a02ef785580c4e37898ba0"}, "source": "built", "recipe": "13b0dbf0c500-055539df4a0b", "builder": "builder/970eda/0", "clean": false, "beside": "", "base": null, "mixed": false, "lasting_cache": false}',NULL,NULL,NULL,'cached',NULL,0);
INSERT INTO "runs" VALUES(20,1,'search','{"core": "a77701a91633108a31165d92e55e0a15c8da7ff7", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','built','13b0dbf0c500-055539df4a0b','374944985578045eb1e14bd930439a30','{}','done','test:xpu',0.0,'builder/970eda/0',NULL,NULL,0,NULL,'pass',NULL,NULL,NULL,NULL,0,'build-logs/7-667c24f6e32ec351.log','runs/20/eefa84de30bcdf52/test.log','{}',0,0,0,0,0.0,2.51239019999047741293e-02,1.79887091437046122551e+09,1.79887091439399290082e+09,1.79887091445289039608e+09,NULL,NULL,'{"build": "374944985578045eb1e14bd930439a30", "clean_test": true}',NULL,NULL,'{"key": "374944985578045eb1e14bd930439a30", "pair": {"core": "a77701a91633108a31165d92e55e0a15c8da7ff7", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}, "source": "built", "recipe": "13b0dbf0c500-055539df4a0b", "builder": "builder/970eda/0", "clean": true, "beside": "db488bd00382e5e169bd324287e26341", "base": null, "mixed": false, "lasting_cache": false}',NULL,NULL,NULL,'cached',NULL,0);
INSERT INTO "runs" VALUES(21,1,'search','{"core": "a77701a91633108a31165d92e55e0a15c8da7ff7", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','built','13b0dbf0c500-055539df4a0b','374944985578045eb1e14bd930439a30','{}','done','test:xpu',0.0,'builder/970eda/0',NULL,NULL,0,NULL,'pass',NULL,NULL,NULL,NULL,0,'build-logs/7-667c24f6e32ec351.log','runs/21/c6db626cced372e3/test.log','{}',0,0,0,0,0.0,1.82201890002033906057e-02,1.79887091446698117258e+09,1.79887091448009061806e+09,1.79887091452093362802e+09,NULL,NULL,'{"build": "374944985578045eb1e14bd930439a30", "clean_test": true}',NULL,NULL,'{"key": "374944985578045eb1e14bd930439a30", "pair": {"core": "a77701a91633108a31165d92e55e0a15c8da7ff7", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}, "source": "built", "recipe": "13b0dbf0c500-055539df4a0b", "builder": "builder/970eda/0", "clean": true, "beside": "db488bd00382e5e169bd324287e26341", "base": null, "mixed": false, "lasting_cache": false}',NULL,NULL,NULL,'cached',NULL,0);
INSERT INTO "runs" VALUES(22,1,'search','{"core": "f1be05fda49f64ddbd24a4fad55c757512bd7f40", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','built','13b0dbf0c500-055539df4a0b','27666ebebdcd561b90463f4a1930da93','{}','done','test:xpu',0.0,'builder/970eda/0',NULL,NULL,0,NULL,'fail',NULL,'Accuracy failed for key name stem.weight.grad','{"kind": "accuracy", "model": null, "test_id": null, "device": null, "mode": null, "dtype": null, "suite": null, "hardware": null, "variant": null, "cause": "Accuracy failed for key name stem.weight.grad", "signature": "bcec4a84fa17044e", "details": {"tensor": "stem.weight.grad", "status": "fail_accuracy"}, "good": {}, "bad": {}, "line": 1}',NULL,0,'build-logs/22-c708599aad528b47.log','runs/22/6bf8469a9c116433/test.log','{}',0,0,1,0,2.00389729998278198763e-02,2.67268150000745663419e-02,1.79887091453226804736e+09,1.7988709145464594364e+09,1.79887091466659140587e+09,NULL,NULL,'{}',NULL,NULL,'{"key": "27666ebebdcd561b90463f4a1930da93", "pair": {"core": "f1be05fda49f64ddbd24a4fad55c757512bd7f40", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}, "source": "built", "recipe": "13b0dbf0c500-055539df4a0b", "builder": "builder/970eda/0", "clean": false, "beside": "", "base": null, "mixed": false, "lasting_cache": false}',NULL,NULL,'27666ebebdcd561b90463f4a1930da93','build',NULL,0);
INSERT INTO "runs" VALUES(23,1,'search','{"core": "f1be05fda49f64ddbd24a4fad55c757512bd7f40", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','built','13b0dbf0c500-055539df4a0b','27666ebebdcd561b90463f4a1930da93','{}','done','test:xpu',0.0,'builder/970eda/0',NULL,NULL,0,NULL,'fail',NULL,'Accuracy failed for key name stem.weight.grad','{"kind": "accuracy", "model": null, "test_id": null, "device": null, "mode": null, "dtype": null, "suite": null, "hardware": null, "variant": null, "cause": "Accuracy failed for key name stem.weight.grad", "signature": "bcec4a84fa17044e", "details": {"tensor": "stem.weight.grad", "status": "fail_accuracy"}, "good": {}, "bad": {}, "line": 1}',NULL,0,'build-logs/22-c708599aad528b47.log','runs/23/1271338d15298423/test.log','{}',0,0,0,0,0.0,4.41602390001207822933e-02,1.79887091468389129634e+09,1.79887091470615839957e+09,1.79887091477243757243e+09,NULL,NULL,'{"build": "27666ebebdcd561b90463f4a1930da93"}',NULL,NULL,'{"key": "27666ebebdcd561b90463f4a1930da93", "pair": {"core": "f1be05fda49f64ddbd24a4fad55c757512bd7f40", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}, "source": "built", "recipe": "13b0dbf0c500-055539df4a0b", "builder": "builder/970eda/0", "clean": false, "beside": "", "base": null, "mixed": false, "lasting_cache": false}',NULL,NULL,NULL,'cached',NULL,0);
INSERT INTO "runs" VALUES(24,1,'search','{"core": "3da70c8f4afb15373fb99793e53d1d70dcfaa5a1", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','built','13b0dbf0c500-055539df4a0b','a82ccf022bb5575b0ba35e908087ff51','{}','done','test:xpu',0.0,'builder/970eda/0',NULL,NULL,0,NULL,'pass',NULL,NULL,NULL,NULL,0,'build-logs/24-d97ca92e83d4e6b9.log','runs/24/531e9257924b0f12/test.log','{}',0,0,1,0,5.11229589997128641698e-02,4.94931379998888587579e-02,1.79887091479297041895e+09,1.7988709148062026501e+09,1.79887091505025601386e+09,NULL,NULL,'{"clean_build": true, "clean_test": true}',NULL,NULL,'{"key": "a82ccf022bb5575b0ba35e908087ff51", "pair": {"core": "3da70c8f4afb15373fb99793e53d1d70dcfaa5a1", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}, "source": "built", "recipe": "13b0dbf0c500-055539df4a0b", "builder": "builder/970eda/0", "clean": true, "beside": "", "base": null, "mixed": false, "lasting_cache": false}',NULL,NULL,'a82ccf022bb5575b0ba35e908087ff51','clean build',NULL,0);
INSERT INTO "runs" VALUES(25,1,'search','{"core": "c63f5cf81422913c884e901c4fc645ecc87b4dc6", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','built','13b0dbf0c500-055539df4a0b','7f7f5f702627fa169329d0bebc391dca','{}','done','test:xpu',0.0,'builder/970eda/0',NULL,NULL,0,NULL,'fail',NULL,'Accuracy failed for key name stem.weight.grad','{"kind": "accuracy", "model": "resnet", "test_id": null, "device": "xpu", "mode": "training", "dtype": null, "suite": null, "hardware": null, "variant": null, "cause": "Accuracy failed for key name stem.weight.grad", "signature": "09da70de8fcddc27", "details": {"tensor": "stem.weight.grad", "status": "fail_accuracy"}, "good": {}, "bad": {}, "line": 2}',NULL,0,'build-logs/25-411d64173cc5f09a.log','runs/25/630d3c48b2144c31/test.log','{}',0,0,1,0,4.59479579999424458947e-02,2.36577340001531410962e-02,1.79887091506767773626e+09,1.79887091508471798893e+09,1.79887091526360297201e+09,NULL,NULL,'{"clean_build": true, "clean_test": true}',NULL,NULL,'{"key": "7f7f5f702627fa169329d0bebc391dca", "pair": {"core": "c63f5cf81422913c884e901c4fc645ecc87b4dc6", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}, "source": "built", "recipe": "13b0dbf0c500-055539df4a0b", "builder": "builder/970eda/0", "clean": true, "beside": "", "base": null, "mixed": false, "lasting_cache": false}',NULL,NULL,'7f7f5f702627fa169329d0bebc391dca','clean build',NULL,0);
INSERT INTO "runs" VALUES(26,1,'control','{"core": "3da70c8f4afb15373fb99793e53d1d70dcfaa5a1", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','built','13b0dbf0c500-055539df4a0b','a77b41d25fb61605c4f6b83ae05d8fcc','{}','done','test:xpu',0.0,'builder/970eda/0',NULL,NULL,0,NULL,'pass',NULL,NULL,NULL,NULL,0,'build-logs/26-ed65e39955617921.log','runs/26/1fbf332719d420d1/test.log','{}',0,0,1,0,3.63555029998678946867e-02,3.60715179999715473968e-02,1.79887091529115605349e+09,1.79887091532000708586e+09,1.79887091546932148932e+09,NULL,NULL,'{"role": "control", "clean_build": true, "beside": "7f7f5f702627fa169329d0bebc391dca", "builder": "builder/970eda/0", "clean_test": true, "tester": "builder/970eda/0"}',NULL,NULL,'{"key": "a77b41d25fb61605c4f6b83ae05d8fcc", "pair": {"core": "3da70c8f4afb15373fb99793e53d1d70dcfaa5a1", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}, "source": "built", "recipe": "13b0dbf0c500-055539df4a0b", "builder": "builder/970eda/0", "clean": true, "beside": "7f7f5f702627fa169329d0bebc391dca", "base": null, "mixed": false, "lasting_cache": false}',NULL,NULL,'a77b41d25fb61605c4f6b83ae05d8fcc','clean build',NULL,0);
INSERT INTO "runs" VALUES(27,1,'control','{"core": "c63f5cf81422913c884e901c4fc645ecc87b4dc6", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','built','13b0dbf0c500-055539df4a0b','7f7f5f702627fa169329d0bebc391dca','{}','done','test:xpu',0.0,'builder/970eda/0',NULL,NULL,0,NULL,'fail',NULL,'Accuracy failed for key name stem.weight.grad','{"kind": "accuracy", "model": "resnet", "test_id": null, "device": "xpu", "mode": "training", "dtype": null, "suite": null, "hardware": null, "variant": null, "cause": "Accuracy failed for key name stem.weight.grad", "signature": "09da70de8fcddc27", "details": {"tensor": "stem.weight.grad", "status": "fail_accuracy"}, "good": {}, "bad": {}, "line": 2}',NULL,0,'build-logs/25-411d64173cc5f09a.log','runs/27/27882f7ae8f3283e/test.log','{}',0,0,0,0,0.0,3.92699409999295312445e-02,1.79887091549555087083e+09,1.79887091551223349573e+09,1.79887091559755015368e+09,NULL,NULL,'{"role": "control", "build": "7f7f5f702627fa169329d0bebc391dca", "clean_test": true, "tester": "builder/970eda/0"}',NULL,NULL,'{"key": "7f7f5f702627fa169329d0bebc391dca", "pair": {"core": "c63f5cf81422913c884e901c4fc645ecc87b4dc6", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}, "source": "built", "recipe": "13b0dbf0c500-055539df4a0b", "builder": "builder/970eda/0", "clean": true, "beside": "", "base": null, "mixed": false, "lasting_cache": false}',NULL,NULL,NULL,'cached',NULL,0);
INSERT INTO "runs" VALUES(28,1,'control','{"core": "3da70c8f4afb15373fb99793e53d1d70dcfaa5a1", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','built','13b0dbf0c500-055539df4a0b','a77b41d25fb61605c4f6b83ae05d8fcc','{}','done','test:xpu',0.0,'builder/970eda/0',NULL,NULL,0,NULL,'pass',NULL,NULL,NULL,NULL,0,'build-logs/26-ed65e39955617921.log','runs/28/d1c87757cd32ba03/test.log','{}',0,0,0,0,0.0,3.28565089998846815433e-02,1.79887091560756468772e+09,1.79887091562819767002e+09,1.79887091568804407116e+09,NULL,NULL,'{"role": "control", "build": "a77b41d25fb61605c4f6b83ae05d8fcc", "clean_test": true, "tester": "builder/970eda/0"}',NULL,NULL,'{"key": "a77b41d25fb61605c4f6b83ae05d8fcc", "pair": {"core": "3da70c8f4afb15373fb99793e53d1d70dcfaa5a1", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}, "source": "built", "recipe": "13b0dbf0c500-055539df4a0b", "builder": "builder/970eda/0", "clean": true, "beside": "7f7f5f702627fa169329d0bebc391dca", "base": null, "mixed": false, "lasting_cache": false}',NULL,NULL,NULL,'cached',NULL,0);
INSERT INTO "runs" VALUES(29,1,'control','{"core": "c63f5cf81422913c884e901c4fc645ecc87b4dc6", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','built','13b0dbf0c500-055539df4a0b','7f7f5f702627fa169329d0bebc391dca','{}','done','test:xpu',0.0,'builder/970eda/0',NULL,NULL,0,NULL,'fail',NULL,'Accuracy failed for key name stem.weight.grad','{"kind": "accuracy", "model": "resnet", "test_id": null, "device": "xpu", "mode": "training", "dtype": null, "suite": null, "hardware": null, "variant": null, "cause": "Accuracy failed for key name stem.weight.grad", "signature": "09da70de8fcddc27", "details": {"tensor": "stem.weight.grad", "status": "fail_accuracy"}, "good": {}, "bad": {}, "line": 2}',NULL,0,'build-logs/25-411d64173cc5f09a.log','runs/29/a29be7b0757d19c3/test.log','{}',0,0,0,0,0.0,2.27725119998467562254e-02,1.79887091571003222465e+09,1.79887091572667646415e+09,1.79887091577784419054e+09,NULL,NULL,'{"role": "control", "build": "7f7f5f702627fa169329d0bebc391dca", "clean_test": true, "tester": "builder/970eda/0"}',NULL,NULL,'{"key": "7f7f5f702627fa169329d0bebc391dca", "pair": {"core": "c63f5cf81422913c884e901c4fc645ecc87b4dc6", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}, "source": "built", "recipe": "13b0dbf0c500-055539df4a0b", "builder": "builder/970eda/0", "clean": true, "beside": "", "base": null, "mixed": false, "lasting_cache": false}',NULL,NULL,NULL,'cached',NULL,0);
INSERT INTO "runs" VALUES(30,1,'control','{"core": "c63f5cf81422913c884e901c4fc645ecc87b4dc6", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','built','13b0dbf0c500-055539df4a0b','7f7f5f702627fa169329d0bebc391dca','{}','done','test:xpu',0.0,'builder/970eda/0',NULL,NULL,0,NULL,'fail',NULL,'Accuracy failed for key name stem.weight.grad','{"kind": "accuracy", "model": "resnet", "test_id": null, "device": "xpu", "mode": "training", "dtype": null, "suite": null, "hardware": null, "variant": null, "cause": "Accuracy failed for key name stem.weight.grad", "signature": "09da70de8fcddc27", "details": {"tensor": "stem.weight.grad", "status": "fail_accuracy"}, "good": {}, "bad": {}, "line": 2}',NULL,0,'build-logs/25-411d64173cc5f09a.log','runs/30/7fcd159e5e169ab7/test.log','{}',0,0,0,0,0.0,2.16818949998014431912e-02,1.79887091579075145716e+09,1.79887091580553436275e+09,1.79887091585997486121e+09,NULL,NULL,'{"role": "control", "build": "7f7f5f702627fa169329d0bebc391dca", "clean_test": true, "tester": "builder/970eda/0"}',NULL,NULL,'{"key": "7f7f5f702627fa169329d0bebc391dca", "pair": {"core": "c63f5cf81422913c884e901c4fc645ecc87b4dc6", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}, "source": "built", "recipe": "13b0dbf0c500-055539df4a0b", "builder": "builder/970eda/0", "clean": true, "beside": "", "base": null, "mixed": false, "lasting_cache": false}',NULL,NULL,NULL,'cached',NULL,0);
INSERT INTO "runs" VALUES(31,2,'search','{"core": "c63f5cf81422913c884e901c4fc645ecc87b4dc6", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}','built','13b0dbf0c500-055539df4a0b','7f7f5f702627fa169329d0bebc391dca','{}','queued','test:xpu',0.0,NULL,NULL,NULL,0,NULL,NULL,NULL,NULL,NULL,NULL,0,'build-logs/25-411d64173cc5f09a.log',NULL,'{}',0,0,0,0,0.0,0.0,1798870916.00962,NULL,NULL,NULL,NULL,'{"build": "7f7f5f702627fa169329d0bebc391dca", "clean_test": true}',NULL,NULL,'{"key": "7f7f5f702627fa169329d0bebc391dca", "pair": {"core": "c63f5cf81422913c884e901c4fc645ecc87b4dc6", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}, "source": "built", "recipe": "13b0dbf0c500-055539df4a0b", "builder": "builder/970eda/0", "clean": true, "beside": "", "base": null, "mixed": false, "lasting_cache": false}',NULL,NULL,NULL,'cached',NULL,NULL);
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
CREATE TABLE uploads (
	id INTEGER NOT NULL, 
	"key" TEXT NOT NULL, 
	state VARCHAR(32) NOT NULL, 
	commits JSON NOT NULL, 
	pair_id INTEGER, 
	results INTEGER NOT NULL, 
	left_out INTEGER NOT NULL, 
	source_url TEXT, 
	file TEXT, 
	error TEXT, 
	due_at DOUBLE, 
	created_at DOUBLE NOT NULL, 
	sent_at DOUBLE NOT NULL, 
	retracted_at DOUBLE, 
	CONSTRAINT pk_uploads PRIMARY KEY (id), 
	CONSTRAINT fk_uploads_pair_id FOREIGN KEY(pair_id) REFERENCES ledger_pairs (id)
);
INSERT INTO "uploads" VALUES(1,'9ed81b7c19e466a5c585630ee463b592','entered','{"core": "9ff41298b4784ca7efcd59304151b32dd0ce74c8", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}',1,2,0,NULL,NULL,NULL,NULL,1.79887091161915564532e+09,1.79887091161915564532e+09,NULL);
INSERT INTO "uploads" VALUES(2,'9ed81b7c19e466a5c585630ee463b592','entered','{"core": "122433b109aee85586788e41b26148feb58053ea", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}',2,2,0,NULL,NULL,NULL,NULL,1798870911.67697,1798870911.67697,NULL);
INSERT INTO "uploads" VALUES(3,'3332715ff0654e05b0deaca8e5a90482','entered','{"core": "d27199fd234773c5a468d48df3d5823fd11f0494", "ops": "69ef726ba488d9b690c53dfce6a7b660babf0fa5"}',3,2,0,NULL,NULL,NULL,NULL,1.79887091174787807461e+09,1.79887091174787807461e+09,NULL);
CREATE TABLE workers (
	name TEXT NOT NULL, 
	queues JSON NOT NULL, 
	device TEXT, 
	machine TEXT NOT NULL, 
	trouble TEXT, 
	seen_at DOUBLE NOT NULL, process TEXT, hardware TEXT, broker TEXT, differs JSON, scripts BOOLEAN, 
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
CREATE INDEX ix_red_night_followers_canary_id ON red_night_followers (canary_id);
CREATE INDEX ix_ledger_cases_bisection_id ON ledger_cases (bisection_id);
CREATE INDEX ix_ledger_cases_owed ON ledger_cases (owed);
CREATE INDEX ix_ledger_cases_model ON ledger_cases (model);
CREATE INDEX ix_ledger_cases_predecessor_id ON ledger_cases (predecessor_id);
CREATE INDEX ix_case_bisections_bisection_id ON case_bisections (bisection_id);
CREATE INDEX ix_uploads_key ON uploads ("key");
CREATE INDEX ix_uploads_state ON uploads (state);
CREATE INDEX ix_uploads_due_at ON uploads (due_at);
CREATE INDEX ix_runs_awaits ON runs (awaits);
COMMIT;
