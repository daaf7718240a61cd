@node "%~dp0..\pi-inbox.mjs" %*
