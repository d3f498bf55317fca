"""Results as platforms export them, and as they really come back."""

import csv
import json
from pathlib import Path

import pandas as pd
import pytest

from alp_agents.campaign import Campaign
from alp_agents.campaign.intake.mixups import ResultsWarning
from alp_gym.support.errors import InputError

MTURK_COLUMNS = (
    "HITId,HITTypeId,Title,Description,Keywords,Reward,CreationTime,MaxAssignments,RequesterAnnotation,"
    "AssignmentDurationInSeconds,AutoApprovalDelayInSeconds,Expiration,NumberOfSimilarHITs,LifetimeInSeconds,"
    "AssignmentId,WorkerId,AssignmentStatus,AcceptTime,SubmitTime,AutoApprovalTime,ApprovalTime,"
    "RejectionTime,RequesterFeedback,WorkTimeInSeconds,LifetimeApprovalRate,Last30DaysApprovalRate,"
    "Last7DaysApprovalRate,Input.id,Input.x,Answer.label,Approve,Reject"
)
ADD_MTURK = "add c results.csv --id-column Input.id --label-column Answer.label"


def write_mturk(*rows):
    """Each row is "id worker answer status"."""
    columns = MTURK_COLUMNS.split(",")
    with open("results.csv", "w", newline="") as file:
        writer = csv.writer(file, quoting=csv.QUOTE_ALL, lineterminator="\r\n")
        writer.writerow(columns)
        for id_, worker, answer, status in map(str.split, rows):
            cells = {"Input.id": id_, "WorkerId": worker, "AssignmentId": f"A{id_}{worker}"}
            cells |= {"Answer.label": answer.replace("_", " "), "AssignmentStatus": status}
            writer.writerow([cells.get(name, "a, b") for name in columns[:-2]])


def table(text, columns=("id", "label")):
    return pd.DataFrame([row.split(":") for row in text.split()], columns=list(columns))


def labels(campaign):
    exported = campaign.export()
    return dict(zip(exported["id"], exported["majority"], strict=True))


def money(campaign):
    return campaign.accounts().money.spent, campaign.accounts().money.reserved


def test_mechanical_turk_with_three_workers_a_fee_and_rejected_work(start, run):
    campaign = start(labels_per_item=3, fee=0.2)
    campaign.next()
    assert money(campaign) == (0, 3.6)
    write_mturk(
        *("007 a Yes Approved", "007 b yes Submitted", "007 c No Approved"),
        *("001 a yes Rejected", "001 b no Approved", "001 c Cannot_determine Approved"),
    )
    output = run(ADD_MTURK, "--leave-out", "AssignmentStatus=rejected")
    assert "Added 5 answers for $0.60. Unusable, and charged: 1. Left out, and not charged: 1." in output
    assert labels(campaign) == {"001": "no", "007": "yes"}
    assert money(campaign) == (0.6, 3.0)


def test_toloka_with_cells_that_span_lines_and_expired_rows(start, run):
    campaign = start()
    campaign.next()
    Path("results.tsv").write_text(
        "INPUT:id\tINPUT:text\tOUTPUT:result\tGOLDEN:result\tASSIGNMENT:assignment_id\tASSIGNMENT:status\n"
        '000\t"two\nlines, ""quoted"""\tyes\t\tsuite1\tAPPROVED\n'
        "001\tplain\tno\t\tsuite1\tAPPROVED\n"
        "\t\t\t\t\t\n"
        "002\tplain\t\t\tsuite2\tEXPIRED\n"
        "003\tplain\t\t\tsuite2\tEXPIRED\n"
        "002\tplain\tno\t\tsuite3\tAPPROVED\n"
    )
    assert "Rows without an answer: 2" in run(
        "add c results.tsv --id-column INPUT:id --label-column OUTPUT:result"
    )
    assert labels(campaign) == {"000": "yes", "001": "no", "002": "no"}
    assert money(campaign) == (0.3, 0.7)


def test_label_studio_with_both_id_and_ID_and_a_revised_annotation(start, items):
    campaign = start(items().rename(columns={"id": "ID"}), id_column="ID")
    campaign.next()
    export = "ID,annotation_id,annotator,id,sentiment\n004,1,1,001,{}\n005,2,1,002,no\n"
    Path("first.csv").write_text(export.format("yes"))
    Path("second.csv").write_text(export.format("no"))
    campaign.add("first.csv", label_column="sentiment")
    assert labels(campaign) == {"004": "yes", "005": "no"}
    done = campaign.add("second.csv", label_column="sentiment")
    assert (done.new, done.revised, done.charged) == (0, 1, 0)
    campaign.add("first.csv", label_column="sentiment")
    assert labels(campaign) == {"004": "no", "005": "no"}
    assert campaign.undo() == "second.csv"
    assert labels(campaign) == {"004": "yes", "005": "no"}
    assert money(campaign) == (0.2, 0.8)


def test_a_later_export_adds_only_its_new_rows_and_takes_back_rejected_work(start, run):
    campaign = start(labels_per_item=3)
    campaign.next()
    write_mturk("000 a yes Submitted", "001 a yes Submitted")
    run(ADD_MTURK)
    write_mturk("000 a yes Approved", "000 b yes Submitted", "001 a yes Rejected")
    run(ADD_MTURK, "--leave-out", "AssignmentStatus=Rejected")
    assert campaign.export()[["id", "answers"]].to_numpy().tolist() == [["000", 2]]
    assert money(campaign) == (0.2, 2.8)
    campaign.undo()
    assert labels(campaign) == {"000": "yes", "001": "yes"}


def test_the_same_results_again_leave_the_file_as_it_is(start, answers):
    campaign = start()
    results = answers(campaign.next())
    campaign.add(results)
    campaign.next()
    before = Path("c/campaign.sqlite").read_bytes()
    resaved = results.assign(
        label=results["label"].str.upper(), worker_id="w", id=results["id"].astype(float)
    )[::-1]
    for again in (results, results[:3], resaved):
        assert campaign.add(again).repeated == len(again)
    assert Path("c/campaign.sqlite").read_bytes() == before


def test_parts_without_workers_are_never_guessed_at(start):
    campaign = start(labels_per_item=3)
    campaign.next()
    campaign.add(table("000:yes 001:no"))
    with pytest.raises(InputError, match="row 0: item '000' has the answer 'yes' already"):
        campaign.add(table("000:yes 001:yes"))
    assert campaign.add(table("000:yes 001:yes"), worker="second").new == 2
    assert campaign.add(table("001:yes 000:yes"), worker="second").new == 0
    assert campaign.add(table("000:yes 001:no 000:yes 001:yes 000:yes")).new == 1


def test_more_answers_than_ordered_are_charged_only_if_workers_differ(start):
    campaign = start()
    campaign.next()
    with pytest.raises(InputError, match="row 1: item '000' has all the answers that were ordered"):
        campaign.add(table("000:yes 000:no"))
    with pytest.warns(ResultsWarning, match="2 more answers than were ordered"):
        campaign.add(table("000:yes:a 000:no:b 000:no:c", ["id", "label", "who"]), worker_column="who")
    assert labels(campaign) == {"000": "no"}
    assert money(campaign) == (0.3, 0.9)


def test_an_item_with_no_usable_answer_is_charged_and_posted_again_last(start, items):
    campaign = start(items(4), batch_size=2)
    campaign.next()
    first = table("000:unclear 001:yes")
    campaign.add(first)
    assert campaign.next().items["id"].tolist() == ["002", "003"]
    campaign.add(table("002:maybe 003:no"), unusable=["Maybe"])
    assert campaign.next().items["id"].tolist() == ["000", "002"]
    assert campaign.add(first[::-1]).new == 0
    with pytest.raises(InputError, match="in batch 1 again, or a new one in batch 3"):
        campaign.add(table("000:unclear"))
    assert campaign.add(table("000:unclear 002:true"), means={"true": "yes"}).new == 2
    assert money(campaign) == (0.6, 0)
    assert labels(campaign) == {"001": "yes", "002": "yes", "003": "no"}


def test_a_worker_who_answers_an_item_in_two_batches_is_paid_twice(start, items):
    campaign, columns = start(items(2), batch_size=None), ["id", "label", "worker"]
    campaign.next()
    campaign.add(table("000:unclear:a 001:yes:a", columns))
    campaign.next()
    everything = table("000:unclear:a 001:yes:a 000:no:a", columns)
    assert [campaign.add(rows).new for rows in (everything, everything[::-1])] == [1, 0]
    assert (labels(campaign), money(campaign)) == ({"000": "no", "001": "yes"}, (0.3, 0))


def test_an_answers_own_id_is_known_in_a_file_about_another_batch(start, items):
    campaign, columns = start(items(3), batch_size=2), ["id", "label", "annotation_id"]
    campaign.next()
    campaign.add(table("000:unclear:1 001:yes:2", columns))
    campaign.next()
    assert campaign.add(table("000:unclear:1 002:no:3", columns)).new == 1
    assert campaign.add(table("000:unclear:4", columns)).new == 1
    assert money(campaign) == (0.4, 0)


def test_late_answers_for_a_cancelled_batch_are_charged_at_its_price(start, items):
    campaign = start(items(3), batch_size=2, payments=[0.5, 0.9])
    campaign.next()
    campaign.cancel()
    campaign.extend(payments=[0.1])
    assert campaign.next().items["id"].tolist() == ["002"]
    campaign.ask(0.1, ["000", "001"])
    with pytest.raises(InputError, match="lacks an answer in batches '1', '3', whose prices"):
        campaign.add(table("000:yes 001:no"))
    assert campaign.add(table("000:yes 001:no"), batch=1).charged == 1.0
    assert campaign.add(table("000:no 002:no")).charged == 0.2
    assert campaign.export()["price"].tolist() == [0.5, 0.5, 0.1]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("x7,yes", "results.csv: row 3, column 'id': 'x7' is not the id of an item in this campaign"),
        (",yes", "row 3, column 'id': an empty cell is not the id"),
        ("001,yess", "row 3, column 'label': 'yess' is none of the classes 'no', 'yes'"),
        ("150,yes", "row 3: item '150' was not posted"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_imported(start, row, message):
    start().next()
    Path("results.csv").write_text(f"id,label\n000,yes\n{row}\n002,no\n")
    with pytest.raises(InputError, match=message):
        Campaign("c").add("results.csv")
    assert money(Campaign("c")) == (0, 1)


def test_undo_goes_back_one_import_at_a_time_and_a_file_can_be_added_anew(start):
    campaign = start()
    campaign.next()
    campaign.add(table("000:yes"))
    campaign.add(table("001:no"))
    campaign.undo()
    assert (labels(campaign), money(campaign)) == ({"000": "yes"}, (0.1, 0.9))
    campaign.undo()
    with pytest.raises(InputError, match="no import to undo"):
        campaign.undo()
    assert campaign.add(table("001:no")).new == 1


def test_a_leave_out_that_matches_nothing_and_rejected_work_that_is_charged_do_not_pass_in_silence(start):
    campaign, columns = start(), ["id", "label", "AssignmentId", "AssignmentStatus"]
    campaign.next()
    with pytest.warns(ResultsWarning, match=r"no row has AssignmentStatus=Rejected.*'Approved'"):
        campaign.add(table("000:yes:A:Approved", columns), leave_out={"AssignmentStatus": "Rejected"})
    rejected = table("001:yes:B:Rejected", columns)
    with pytest.raises(InputError, match=r"no row has AssignmentStatus=Rejeted.*'Rejected'"):
        campaign.add(rejected, leave_out={"AssignmentStatus": "Rejeted"})
    rejected.to_csv("results.csv", index=False)
    with pytest.warns(ResultsWarning, match="1 rejected rows are charged"):
        campaign.add("results.csv")
    assert campaign.add("results.csv", leave_out={"AssignmentStatus": "Rejected"}).charged == -0.1


@pytest.mark.parametrize(
    ("own", "given", "echoed", "message"),
    [
        ("key", "ID", ["key"], "'id' may be the platform's own numbers"),
        ("id", None, ["x"], "belong to other items"),
    ],
)
def test_a_platforms_own_ids_are_not_taken_for_the_items(start, items, own, given, echoed, message):
    campaign = start(items().rename(columns={"id": own}), id_column=own)
    export = campaign.next().items[::-1][echoed].assign(id=range(10), label="yes")
    with pytest.raises(InputError, match=message):
        campaign.add(export, id_column=given)


def test_label_studios_task_numbers_get_a_warning_where_nothing_can_confirm_them(start):
    start().next()
    with pytest.warns(ResultsWarning, match="its own task numbers"):
        Campaign("c").add(table("1:yes:7", ["id", "label", "annotation_id"]))


def test_an_answer_column_that_is_a_column_of_the_items(start, items):
    campaign = start(items().assign(guess=["no", "yes"] * 100, blank=""), exclude=["guess", "blank"])
    posted = campaign.next().items
    with pytest.raises(InputError, match="are the items' own cells"):
        campaign.add(posted, label_column="guess")
    with pytest.warns(ResultsWarning, match="also a column of the items"):
        campaign.add(posted[:5].assign(guess="no"), label_column="guess")
    assert campaign.add(posted[5:].assign(blank="no"), label_column="blank").new == 5


def test_control_tasks_are_neither_charged_nor_in_the_way(start):
    campaign = start()
    campaign.next()
    marked = table("000:yes: check:no:no :yes:yes", ["INPUT:id", "OUTPUT:result", "GOLDEN:result"])
    assert (campaign.add(marked).foreign, money(campaign)[0]) == (2, 0.1)
    assert campaign.add(table("001:no trap:banana"), skip_unknown=True).new == 1


def label_studio_task(number, id_, *annotations):
    def annotation(annotation_id, worker, choice):
        result = [{"from_name": "mood", "type": "choices", "value": {"choices": [choice]}}] * bool(choice)
        return {"id": annotation_id, "completed_by": worker, "result": result, "was_cancelled": not choice}

    return {"id": number, "data": {"id": id_}, "annotations": [annotation(*each) for each in annotations]}


@pytest.mark.parametrize(
    ("name", "records", "workers"),
    [
        (
            "label_studio.json",
            [
                [
                    label_studio_task(5, 0, (1, 8, "yes")),
                    label_studio_task(6, 1, (2, 8, ""), (3, 9, "no")),
                    label_studio_task(7, 2),
                ]
            ],
            ["8", "9"],
        ),
        (
            "prodigy_choices.jsonl",
            [
                {
                    "id": "000",
                    "accept": ["yes"],
                    "answer": "accept",
                    "_annotator_id": "a",
                    "_timestamp": 1700000000,
                },
                {
                    "id": "001",
                    "accept": ["no"],
                    "answer": "accept",
                    "_annotator_id": "b",
                    "_timestamp": 1700000001,
                },
            ],
            ["a", "b"],
        ),
        (
            "prodigy_binary.jsonl",
            [
                {"id": "000", "label": "YES", "answer": "accept"},
                {"id": "001", "label": "YES", "answer": "reject"},
            ],
            [],
        ),
        (
            "output.manifest",
            [
                {"source": "one text", "id": "000", "job": 0, "job-metadata": {"class-name": "yes"}},
                {"source": "another", "id": "001", "job": 1, "job-metadata": {"class-name": "no"}},
            ],
            [],
        ),
    ],
)
def test_json_exports_need_no_options(start, name, records, workers):
    campaign = start()
    campaign.next()
    Path(name).write_text("\n".join(map(json.dumps, records)))
    assert campaign.add(name).charged == 0.2
    assert labels(campaign) == {"000": "yes", "001": "no"}
    assert campaign.workers().index.get_level_values("worker").tolist() == workers


def test_several_items_in_a_row_and_a_class_for_every_other_answer(start, run):
    campaign = start()
    run("next c --per-row 4")
    posted = pd.read_csv("batch.csv", dtype=str).add_prefix("Input.")
    answers = {f"Answer.label_{n}": text for n, text in enumerate(["yes", "cat", "not sure", "dog"], 1)}
    posted.assign(AssignmentId=list("ABC"), **answers).to_csv("results.csv", index=False)
    run("add c results.csv --id-column Input.id_* --label-column Answer.label_* --means *=no")
    assert labels(campaign) == {f"00{n}": "no" if n % 4 else "yes" for n in (0, 1, 3, 4, 5, 7, 8, 9)}
    assert money(campaign) == (1, 0)


def test_a_batch_for_toloka_and_as_json(start, items, run):
    posted = start(items().assign(note='say "a"\tand\nb'), exclude=["note"]).next().items
    run("next c --format toloka")
    with open("batch.tsv", newline="") as file:
        header, first, *_ = csv.reader(file, delimiter="\t")
    assert (header, first) == (["INPUT:id", "INPUT:x", "INPUT:y", "INPUT:note"], posted.iloc[0].tolist())
    run("next c --out tasks.json")
    assert json.loads(Path("tasks.json").read_text()) == posted.to_dict("records")
