"""Questions of each type that shows several clips, or asks for a place or a moment."""

QUESTIONS = (
    {"filename": ["a.mp4", "b.mp4"], "question": "Faster?", "options": ["Clip 1", "Clip 2"],
     "answer": "Clip 2"},
    {"filename": ["a.mp4", "c.mp4"], "start": [1, 0], "end": [1, 3], "question": "Same?",
     "answer": "no"},
    {"filename": "a.mp4", "at": 2, "question": "Point.", "answer_type": "point",
     "answer": [0.1, 0.6, 0.3, 0.9]},
    {"filename": "a.mp4", "at": 2, "question": "Box.", "answer_type": "box",
     "answer": [0.1, 0.6, 0.3, 0.9]},
    {"filename": "a.mp4", "question": "Order.", "answer_type": "order",
     "options": ["cut", "stir", "pour"], "answer": ["stir", "cut", "pour"]},
    {"filename": "a.mp4", "question": "Several.", "answer_type": "several",
     "options": ["cup", "pen", "key"], "answer": ["cup", "key"]},
    {"filename": ["a.mp4", "b.mp4"], "question": "Moment.", "answer_type": "moment", "answer": 1.5,
     "tolerance": 0.5},
)  # fmt: skip
