export const HELP = `pi-inbox: message agent sessions from scripts, cron and CI

  pi-inbox send <to> [text]     send a message; with no text, standard input
      --subject <text>
      --urgent                  enter a busy session at its next turn
      --wait                    return only when it has been read
  pi-inbox ask <to> [text]      send a question and print the answer
  pi-inbox reply <id> [text]    answer a message that was read in this project
  pi-inbox list [project]       waiting, held and recently read mail
  pi-inbox peers                running sessions
  pi-inbox prune [project] --older-than <time>
                                delete read and discarded mail
  pi-inbox doctor [project]     say why mail is not arriving
  pi-inbox hook                 Claude Code hook; PI_INBOX_HOOK=off disables it

  --timeout <time>              for ask and --wait (default 300s)
  --json                        print one JSON value, for errors too
  --help, --version

<to> is a project path, a running session's name, id or folder name, or path#session.
<time> is a number with s, m, h or d; --timeout also takes plain seconds.
Put -- before a text that starts with a dash.

Exit codes: 0 done, 1 failed or doctor found a problem, 2 bad usage,
3 timed out (the message stays queued), 4 unknown or ambiguous target.`;
