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

  # Generated puzzles. They build offline too, and differ with each project's key.
  puzzles:
    version: 1.0.0
    title: Generated visual puzzles
    sources:
      generated:
        type: puzzles
        counts: {train: 200, validation: 100, test: 200, ood: 100}
        # withhold: [test, ood]

  # Drawn clips with questions of their own: choices, numbers, spans and text. It builds offline.
  motion:
    version: 1.0.0
    title: Motion
    sources:
      drawn: {type: motion, count: 24}

  # Drawn clips that ask where, when, in what order, and which of two. It builds offline.
  tabletop:
    version: 1.0.0
    title: Discs on a table
    sources:
      drawn: {type: motion, scenes: table, count: 20}

  hands-visible:
    version: 1.0.0
    title: Hands visible
    tasks:
      hands:
        question: Is at least one human hand or robot gripper clearly visible anywhere in the clip?
        choices: [yes, no]
        rules: |
          Answer yes if, in at least one frame, you can point to one of these without guessing from context:
          (a) a human hand, bare or gloved, with at least two fingers in view, counting the thumb;
          (b) a robot or hand-held gripper with at least one jaw or finger in view, even if only its tip enters at the edge of the picture.
          Simulated and drawn hands and grippers count. So does one that holds something, if (a) or (b) still holds.
          Answer no if all you see is an arm, a wrist, a robot's base or links, a tool, a shadow, a reflection, a picture on a screen or on paper, or an animal's paw or hoof.
          Answer no if a person is so small or blurred that you cannot make out fingers.
          Answer unclear only if the clip is too dark or damaged to judge. Such clips are not released.
    sheet: labels/hands-visible/labels.csv
    media: {frames: 12}
    modality: frames
    sources:
      droid-wrist:
        <<: &droid
          type: lerobot
          repo: lerobot/droid_100
          revision: 87301a2d2e99340e2010c9ef0f1d8e780b08aaf9
          # The mirror's card says MIT; DROID itself is CC BY 4.0.
          license: CC-BY-4.0
          credit: The DROID team (Khazatsky, Pertsch et al.)
          url: https://droid-dataset.github.io/
          citation: >-
            Khazatsky, Pertsch et al. (2024). DROID: A Large-Scale In-The-Wild Robot Manipulation
            Dataset. arXiv:2403.12945.
          window: {seconds: 4, per_video: 1}
          blur: {faces: true}
          tags: {tier: robot}
        cameras: [wrist_image_left]
        episodes: 0-13
        assume: {hands: yes}
      # These wait for grading: the gripper is often out of an exterior camera's view. For more such
      # negatives: clipset find hands-visible --contrast yes --source droid-exterior
      droid-exterior:
        <<: *droid
        cameras: [exterior_image_1_left]
        episodes: 14-33
      aloha:
        type: lerobot
        repo: lerobot/aloha_sim_transfer_cube_human
        revision: 6a43d500f101255823a9d2b9dc244eeb01a2cd31
        episodes: 0-6
        license: MIT
        credit: Zhao, Kumar, Levine and Finn
        copyright: Copyright (c) 2023 Tony Z. Zhao
        citation: >-
          Zhao, Kumar, Levine and Finn (2023). Learning Fine-Grained Bimanual Manipulation with
          Low-Cost Hardware. RSS. arXiv:2304.13705.
        window: {seconds: 4, per_video: 1}
        blur: {faces: false} # A simulation.
        tags: {tier: robot}
        assume: {hands: yes}
      kabr:
        type: hub
        repo: imageomics/KABR-raw-videos
        files:
          - 16_01_23_session_1/flight_1-DJI_0005.MP4
          - 18_01_2023_session_5/DJI_0679.MP4
          - 21_01_2023_session_5/DJI_0210.MP4
          - 21_01_2023_session_5/DJI_0212_trimmed.mp4
        license: CC0-1.0
        credit: Kline et al., Imageomics Institute
        doi: 10.57967/hf/8170
        citation: >-
          Kholiavchenko et al. (2024). KABR: In-Situ Dataset for Kenyan Animal Behavior Recognition
          from Drone Videos. WACV Workshops, 31-40.
        window: {seconds: 4, per_video: 4}
        blur: {faces: false} # Filmed from a drone, far above any person.
        tags: {tier: wildlife}
        assume: {hands: no}
      # Gated: without access it is left out, and the build says so. Its clips wait for grading, and
      # its negatives come from: clipset find hands-visible --contrast yes --source egocentric
      egocentric:
        type: url
        urls:
          - hf://datasets/builddotai/Egocentric-10K/factory_001/workers/worker_001/factory001_worker001_part00.tar
        optional: true
        license: Apache-2.0
        credit: Build AI
        window: {seconds: 4, per_video: 2}
        blur: {faces: true}
        tags: {tier: egocentric}
      controls: {type: controls, count: 8, seed: 1, window: {seconds: 4}, tags: {tier: control}}

  zoo-arousal:
    version: 1.0.0
    title: Arousal and valence of zoo animals
    tasks:
      arousal:
        question: How aroused is the animal in the clip?
        choices: [low, high]
        rules: >-
          Arousal is how activated the animal is, on a scale from 1 (calm) to 5 (very agitated or
          excited). Answer low for 1 or 2, and high for 3 to 5.
      valence:
        question: Is the animal's emotional state negative, neutral or positive?
        choices: [negative, neutral, positive]
        rules: >-
          Answer negative if the situation is unpleasant for the animal, positive if it is
          pleasant, and neutral if it is neither.
      valence_arousal:
        question: Which pair of valence and arousal fits the animal in the clip?
        choices: [negative_high, neutral_low, positive_low, positive_high]
        rules: >-
          The first word is the valence: whether the situation is unpleasant for the animal
          (negative), pleasant (positive) or neither (neutral). The second is the arousal: low if
          it is calm, and high if it is agitated or excited. No other pair occurs.
    sheet: labels/zoo-arousal/labels.csv
    label_origin: source
    label_credit: >-
      Hiisivuori, Telkänranta, Vitikainen and Koski (2025). The cut points and labels come from a
      third party's transcription, and were not rechecked against the study's PDF.
    context: [species]
    sources:
      zoo:
        # The licence and the authors are read from each article.
        type: figshare
        doi: 10.6084/m9.figshare.c.7807931
        files: ["*.m4v"]
        blur: {faces: false} # The questions are about the animals' faces.
        md5:
          Video_clips2022_1.m4v: 8340964d6990cd8c09c8a32da27e35c4
          Video_clips2022_2.m4v: ccacaea1095eb9a11f67264018b2caf2
          Video_clips2022_3.m4v: 567306eac6b4736f78bbe67ceda16e5f
        paper_doi: 10.1038/s41598-025-28646-7
        citation: >-
          Hiisivuori, Telkänranta, Vitikainen and Koski (2025). Human recognition of emotional
          valence and arousal of zoo animals. doi:10.1038/s41598-025-28646-7.
