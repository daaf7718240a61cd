export const HELP = `pi-inbox: message agent sessions from scripts, cron and CI

  pi-inbox send <to> [text]     send a message; with no text or -, standard input
      -s, --subject <text>
      --from <name>             the sender's name (default pi-inbox)
      --attach <file>           give the agent a file's path and size; repeatable
      --urgent                  enter a busy session at its next turn
      --low                     start no run; go with the next prompt or batch
      --key <key>               replace waiting mail that has this key
      --alone                   get a run of its own
      --wait                    return only when it has been read
  pi-inbox ask <to> [text]      send a question and print the answer
  pi-inbox reply <id> [text]    answer a message that was read in this project
      --to <sender>             if several senders used that id
  pi-inbox list [project]       waiting, held and recently read mail
  pi-inbox peers                running sessions
  pi-inbox log [project]        who said what to whom, and what became of it
      --since <time>, --unanswered
  pi-inbox show <id>            a message and its state
  pi-inbox cancel <id>          take back a message that still waits
  pi-inbox release <file> [project]
                                let a held message through
  pi-inbox prune [project] --older-than <time>
                                delete read and discarded mail, and old log entries
  pi-inbox doctor [project]     say why mail is not arriving
  pi-inbox hook                 Claude Code hook; PI_INBOX_HOOK=off disables it

  --timeout <time>              for ask and --wait (default 300s)
  --json                        print one JSON value, for errors too
  --help, --version

<to> is a project path, a session's name, id or folder name, or path#session.
'*' is every running session, and 'path#*' those of one project.
<time> is a number with s, m, h or d; --timeout also takes plain seconds.
Put -- before a text that starts with a dash.

Exit codes: 0 done, 1 failed or doctor found a problem, 2 bad usage,
3 timed out (the message stays queued), 4 unknown or ambiguous target,
5 ended with no answer.`;
