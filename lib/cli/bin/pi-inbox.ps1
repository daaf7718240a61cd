# Runs pi-inbox from PowerShell, which prefers this file to pi-inbox.cmd. A .cmd file would obey an & or a % in a message.
$node = ''
if (-not $node -or -not [IO.File]::Exists($node)) {
  $node = @(Get-Command node.exe -CommandType Application -ErrorAction Stop)[0].Source
}
# PowerShell 5 drops the quotes inside a program's arguments, so the arguments travel as one encoded word. A NUL ends each.
$words = -join @(foreach ($word in $args) { ($word -join ',') + [char]0 })
$encoded = '--encoded=' + [Convert]::ToBase64String([Text.Encoding]::UTF8.GetBytes($words))
$cli = "$PSScriptRoot\..\pi-inbox.mjs"
# PowerShell would otherwise use the console's code page for piped text, in both directions.
$OutputEncoding = [Text.UTF8Encoding]::new($false)
function Set-ConsoleEncoding($encoding) {
  # A host without a console refuses this.
  try { [Console]::OutputEncoding = $encoding } catch {}
}
$before = [Console]::OutputEncoding
try {
  Set-ConsoleEncoding $OutputEncoding
  if ($MyInvocation.ExpectingInput) { $input | & $node $cli $encoded } else { & $node $cli $encoded }
} finally {
  Set-ConsoleEncoding $before
}
exit $LASTEXITCODE
