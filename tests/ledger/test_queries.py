def test_the_all_green_pair_is_one_on_which_every_case_passed(nights):
    nights.project.history()
    nights.upload(1, resnet="pass", bert="pass", vgg="pass")
    nights.upload(2, resnet="pass", bert="fail", vgg="pass")
    nights.upload(3, resnet="pass", bert="pass")
    nights.upload(4, resnet="fail", bert="pass", vgg="pass")
    green = nights.get("/all-green", device="xpu")
    assert (green["commits"], green["newest"], green["cases"]) == (nights.pair(1), nights.pair(4), 3)
    assert [case["model"] for case in green["held_back_by"]] == ["resnet"]
    assert nights.get("/all-green", model="bert")["commits"] == nights.pair(4)
    assert nights.get("/all-green", device="cuda")["commits"] is None

    nights.upload(1, dla="fail")
    assert nights.get("/all-green")["commits"] is None
    assert nights.get("/all-green", ignore_never_passed=True)["commits"] == nights.pair(1)


def test_a_case_holds_back_no_pair_from_before_it_existed(plain_nights):
    nights = plain_nights
    nights.project.history()
    nights.upload(1, resnet="pass", bert="pass")
    nights.upload(2, resnet="fail", bert="pass", new="pass", broken="fail")
    green = nights.get("/all-green")
    assert (green["commits"], green["cases"], green["newer_cases"]) == (nights.pair(1), 4, 2)
    assert [case["model"] for case in nights.get(holding_back=True)["items"]] == ["broken", "resnet"]
    assert nights.get("/all-green", model="broken")["commits"] is None


def test_cases_are_filtered_and_paged(nights):
    nights.project.history()
    nights.upload(1, resnet="pass", bert_a="fail", bertha="pass")

    def models(**query):
        return [case["model"] for case in nights.get(**query)["items"]]

    assert models(status="passing") == ["bertha", "resnet"]
    assert models(search="BERT_") == ["bert_a"]
    assert models(device="XPU", mode="train", days=1, limit=1, offset=2) == ["resnet"]
    assert nights.get(limit=1)["total"] == 3
    assert nights.http.get("/api/v1/last-known-good/99/history").status_code == 404
    assert nights.http.get("/api/v1/last-known-good?modle=bert").status_code == 422
