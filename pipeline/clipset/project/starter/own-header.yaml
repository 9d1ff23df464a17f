# Before you publish:
#   question      is what a task asks of every clip; add `rules` beside it for graders and readers
#   label_origin  says who gave the labels: human, model or source
#   use           is what the licences must allow: commercial, non-commercial or private
#   hub           is where `clipset push` goes; add  hub: {repo: you/name}  beside `version`
