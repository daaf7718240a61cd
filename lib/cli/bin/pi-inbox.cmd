@rem Runs pi-inbox from cmd. A bare "node" would run a node.cmd in the current folder, so only the PATH is searched.
@setlocal DisableDelayedExpansion
@set "node="
@if not exist "%node%" for %%n in (node.exe) do @set "node=%%~$PATH:n"
@if not exist "%node%" echo pi-inbox: found no Node. Install version 20.19 or later. 1>&2 & exit /b 1
@rem After a success, cmd must not look for a further line, because an uninstall has removed this file by then.
@"%node%" "%~dp0..\pi-inbox.mjs" %* && exit /b 0
