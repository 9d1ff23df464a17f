datasets:
  # Drawn scenes with known labels. It builds offline.
  demo:
    version: 1.0.0
    title: Hands and grippers, drawn
    tasks:
      hands:
        question: Is a hand or a robot gripper clearly visible in the clip?
        choices: [yes, no]
        rules: A hand has fingers and a gripper has jaws. Lamps, paddles and bare arms do not count.
    sources:
      drawn: {type: controls, count: 12, window: {seconds: 4}}
    # hub: {repo: you/demo}
