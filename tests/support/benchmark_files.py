"""Tiny invented files in the benchmarks' published formats."""

import gzip
import json


def write_json(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    text = json.dumps(data).encode()
    path.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)
    return path


def locomo_sample(name="conv-1"):
    def qa(question, category, evidence, **rest):
        return {"question": question, "category": category, "evidence": evidence, **rest}

    return {
        "sample_id": name,
        "conversation": {
            "speaker_a": "Ada",
            "speaker_b": "Bo",
            "session_10_date_time": "12:05 am on 3 June, 2021",
            "session_10": [{"speaker": "Bo", "dia_id": "D10:1", "text": "My kayak is yellow."}],
            "session_2_date_time": "1:30 pm on 9 May, 2021",
            "session_2": [
                {"speaker": "Ada", "dia_id": "D2:1", "text": "I bought a kiln in 2020."},
                {"speaker": "Bo", "dia_id": "D2:2", "text": "Look!", "blip_caption": "a heron"},
            ],
            "session_11_date_time": "9:00 am on 1 July, 2021",
        },
        "session_summary": {"session_2_summary": "Never to be stored."},
        "qa": [
            qa("When was the kiln bought?", 2, ["D2:1"], answer=2020),
            qa("Which kayak, and which bird?", 1, ["D:10:01; D2:2", "D7:7"], answer="yellow"),
            qa("Any plans?", 3, [], answer="No"),
            qa("Who sold the trombone?", 5, ["D2:1"], adversarial_answer="Ada"),
        ],
    }


def longmemeval_record(question_id="q1"):
    def turn(content, role="user", **rest):
        return {"role": role, "content": content, **rest}

    return {
        "question_id": question_id,
        "question_type": "knowledge-update",
        "question": "How many hens do I keep?",
        "question_date": "2022/03/05 (Sat) 10:00",
        "answer": 6,
        "answer_session_ids": ["answer_a", "answer_b"],
        "haystack_session_ids": ["answer_b", "filler", "filler", "answer_a"],
        "haystack_dates": [f"2022/03/0{day} (Mon) 08:15" for day in (7, 2, 3, 1)],
        "haystack_sessions": [
            [turn(" "), turn("I now keep six hens.", has_answer=True)],
            [turn("Rain is due.", "assistant", has_answer=False)],
            [turn("Rain is due.", "assistant")],
            [turn("I keep four hens.", has_answer=True)],
        ],
    }


def write_beam_chat(folder):
    def turn(id, role, content, **rest):
        return {"id": id, "role": role, "content": content, **rest}

    first = [
        turn(10, "user", "The fence is 20 m long. ->-> 1,1", time_anchor="March-05-2022"),
        turn(11, "assistant", "Then a ->-> b; done."),
    ]
    second = [turn(12, "user", "Make the fence 25 m. ->-> 2,N/A", time_anchor="April-01-2022")]
    questions = {
        "abstention": [{"question": "Who sold the paint?", "ideal_response": "Not said."}],
        "knowledge_update": [
            {
                "question": "How long is the fence?",
                "answer": "25 m",
                "source_chat_ids": {"original_info": [10], "updated_info": [12]},
            }
        ],
        "summarization": [
            {"question": "Sum up.", "ideal_summary": "A fence.", "source_chat_ids": [10, [11], 99]}
        ],
    }
    write_json(folder / "probing_questions" / "probing_questions.json", questions)
    batches = [
        {"batch_number": number, "time_anchor": None, "turns": [turns]}
        for number, turns in enumerate([first, second], 1)
    ]
    return write_json(folder / "chat.json.gz", batches)
