case $mapreduce_task_attempt_id in *2_0) sleep 600 ;; esac
for word in $(cat); do printf '%s\t1\n' "$word"; done
