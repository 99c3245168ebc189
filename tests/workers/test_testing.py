from lastgood.bisections.intake.accept import accept_report
from lastgood.bisections.intake.requests import ReportFields
from lastgood.search.records import Outcome
from lastgood.views.logs import run_log
from tests.support.project import failure_log
from tests.workers.runs import do_run


def test_model_named_like_a_command_is_only_a_name(plain_project):
    model = "$(touch owned) `touch owned`; touch owned '\""
    fields = ReportFields(model=model, good=plain_project.history(size=2).good)
    [bisection] = accept_report(plain_project.service, fields, failure_log(), git_timeout=None).bisections
    run = do_run(plain_project, bisection.id)
    assert f"xpu  train {model}\n" in run_log(plain_project.service, run)
    assert not (plain_project.folder / "owned").exists()


def test_build_sees_no_case(plain_project):
    plain_project.history(size=2).before("build.sh", "env > seen")
    do_run(plain_project, plain_project.submit())
    seen = (plain_project.folder / "seen").read_text()
    assert f"LASTGOOD_COMMIT_CORE={plain_project.core.line[1]}" in seen
    assert "LASTGOOD_MODEL" not in seen


def test_test_that_spoils_its_build_spoils_no_other_run(plain_project):
    plain_project.history(size=2).before("test.sh", """trap 'touch "$LASTGOOD_BUILD/bug"' EXIT""")
    bisection = plain_project.submit()
    assert [do_run(plain_project, bisection).outcome for _ in range(2)] == [Outcome.PASS] * 2
    assert plain_project.calls("build") == 1


def test_hang_is_not_the_reported_failure(plain_project):
    plain_project.history(size=2).configure(test='timeout = "1s"').before("test.sh", "sleep 600")
    run = do_run(plain_project, plain_project.submit())
    assert (run.outcome, run.finding["kind"]) == (Outcome.OTHER, "timeout")


def test_output_with_secrets_and_odd_bytes_is_kept_masked(project):
    secret = "ghp_" + "a1B2" * 9
    project.history(size=2).before("test.sh", rf"printf 'RuntimeError: bad \000 \377 byte with {secret}\n'; exit 1")
    run = do_run(project, project.submit())
    assert run.outcome is Outcome.OTHER
    for kept in (run.cause, run_log(project.service, run)):
        assert "byte with" in kept
        assert secret not in kept


def test_files_in_the_out_folder_are_kept_but_not_what_links_point_to(plain_project):
    lines = 'echo 0.3 > "$LASTGOOD_OUT/loss.txt"; ln -s "$PWD/lastgood.toml" "$LASTGOOD_OUT/link"'
    plain_project.history(size=2).before("test.sh", lines)
    run = do_run(plain_project, plain_project.submit())
    assert plain_project.view(run.bisection_id).steps[0].files == ["loss.txt"]
    assert plain_project.service.files.read(run.files["loss.txt"]) == b"0.3\n"


def test_secrets_that_commands_are_handed_are_kept_nowhere(plain_project, monkeypatch):
    monkeypatch.setenv("WANDB_API_KEY", "kV7q'Lm2/ZpXw")
    monkeypatch.setenv("WANDB_PROJECT", "convolutions")
    plain_project.service.config.project.pass_env.append("WANDB_*")
    lines = 'env | grep WANDB | cut -d= -f2 > "$LASTGOOD_OUT/env.txt"; bash -xc \': "$WANDB_API_KEY"\'\n'
    plain_project.history(size=2).before("test.sh", lines + 'echo "OSError: $WANDB_PROJECT $WANDB_API_KEY"; exit 1')
    run = do_run(plain_project, plain_project.submit())
    kept = plain_project.service.files.read(run.files["env.txt"]).decode()
    for text in (run.cause, run_log(plain_project.service, run), kept):
        assert ("convolutions" in text, "***" in text, "ZpXw" in text) == (True, True, False)
