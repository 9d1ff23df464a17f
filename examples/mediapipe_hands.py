"""MediaPipe's hand detector as a row of results: yes if it finds a hand in any frame.

It needs an environment of its own, as its libraries conflict with clipset's:

    python -m venv .hands && .hands/bin/pip install mediapipe==0.10.21
    clipset baseline NAME program --name mediapipe-hands --run (".hands/bin/python "
    "mediapipe_hands.py")
"""

import json
import sys
from importlib.metadata import version

if version("mediapipe") != "0.10.21":
    sys.exit("Install mediapipe==0.10.21. It has its models inside; 1.x sends usage metrics.")

import cv2
import mediapipe

with mediapipe.solutions.hands.Hands(static_image_mode=True, min_detection_confidence=0.5) as hands:
    for line in sys.stdin:
        asked = json.loads(line)
        frames = (cv2.imread(path, cv2.IMREAD_COLOR) for path in asked["frames"])
        seen = any(
            frame is not None and hands.process(frame[..., ::-1].copy()).multi_hand_landmarks
            for frame in frames
        )
        print(json.dumps({"id": asked["id"], "answer": "yes" if seen else "no"}), flush=True)
