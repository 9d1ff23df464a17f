"""The headings that published benchmarks use for each of clipset's columns, the likeliest first."""

USUAL = {
    "filename": ("filename", "file_name", "videoid", "video_path", "video", "video_name",
                 "video_id", "vid", "vid_name", "vid_filename", "video_uid", "video_filename",
                 "clip_name", "scene_name", "file", "key"),
    "question": ("question", "query", "caption", "sentence", "prompt", "q", "questions",
                 "sentences", "queries", "captions", "question_text", "question_content", "q_body",
                 "que", "desc"),
    "answer": ("answer", "ground_truth", "timestamp", "relevant_windows", "answer_idx", "label",
               "correct_answer", "correct", "target", "gt", "a", "answers", "answer_id",
               "answer_index", "correct_choice", "correct_option", "correct_idx",
               "correct_index", "correct_answer_id", "right_answer", "answer_key", "gt_answer",
               "ans", "anser", "truth", "solution", "timestamps", "ts", "segment", "tgt"),
    "options": ("options", "candidates", "choices", "option", "choices.choice", "choices.text",
                "options.text"),
    "wrong_answers": ("wrong_answers", "incorrect_answers", "distractors", "wrong_options",
                      "wrong_choices"),
}  # fmt: skip
