<#
.SYNOPSIS
Installs ay on Windows from a release folder, after checking its checksum.
.PARAMETER Releases
The release folder: an https address or a path. By default AYE_RELEASES.
.PARAMETER Dir
Where ay.exe goes. By default AYE_INSTALL_DIR, or else Programs\Aye in LOCALAPPDATA.
.PARAMETER NoPath
Leave your PATH as it is.
#>
param([string]$Releases = $env:AYE_RELEASES, [string]$Dir = $env:AYE_INSTALL_DIR, [switch]$NoPath)

# Under Invoke-Expression, a scope keeps these settings out of the caller's shell, and `exit` would close it.
& {
    $ErrorActionPreference = 'Stop'
    # The progress bar makes Windows PowerShell's downloads many times slower.
    $ProgressPreference = 'SilentlyContinue'
    # scripts/package writes the release's own address here.
    $built_in=''
    # Windows on Arm runs it too.
    $name = 'ay-windows-x64.exe'

    function Get-ReleaseFile($file) {
        $path = Join-Path $work $file
        try {
            if ($Releases -match '://') {
                [IO.File]::WriteAllBytes($path, (Invoke-WebRequest -UseBasicParsing "$Releases/$file").RawContentStream.ToArray())
            } else {
                Copy-Item -LiteralPath (Join-Path $Releases $file) $path
            }
        } catch {
            throw "Cannot get $Releases/$file. Nothing was installed. $_"
        }
        $path
    }

    function Test-Aye($program) {
        try { "$(& $program --version)" -match '^ay \d' } catch { $false }
    }

    function Add-ToPath {
        # The registry's own text, in which names like %USERPROFILE% are not expanded yet.
        $key = [Microsoft.Win32.Registry]::CurrentUser.CreateSubKey('Environment')
        $folders = @($key.GetValue('Path', '', 'DoNotExpandEnvironmentNames') -split ';' -ne '')
        if ($folders -notcontains $Dir) {
            $key.SetValue('Path', ($folders + $Dir) -join ';', 'ExpandString')
            # This call tells Explorer, so that new terminals get the change.
            [Environment]::SetEnvironmentVariable('AYE_INSTALLING', $null, 'User')
            "Added $Dir to your PATH."
        }
        if ($env:Path -split ';' -notcontains $Dir) { $env:Path += ";$Dir" }
    }

    if (-not $Releases) { $Releases = $built_in }
    if (-not $Releases) { throw 'No release folder is known. Give its address as an argument, or in AYE_RELEASES.' }
    $Releases = $Releases.TrimEnd('/')
    # Whoever could change the binary on its way could change the checksum too.
    if ($Releases -match '://' -and $Releases -notmatch '^https://|^http://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?(/|$)') {
        throw "$Releases is not https. Plain http is only for this machine."
    }
    $onWindows = $env:OS -eq 'Windows_NT'
    if (-not $Dir -and -not $onWindows) { throw 'This installer is for Windows. Use install.sh.' }
    if (-not $Dir) { $Dir = Join-Path $env:LOCALAPPDATA 'Programs\Aye' }
    $Dir = $ExecutionContext.SessionState.Path.GetUnresolvedProviderPathFromPSPath($Dir)
    $target = Join-Path $Dir 'ay.exe'
    # Other programs have this name too.
    if ((Test-Path -LiteralPath $target) -and -not (Test-Aye $target)) {
        throw "$target is not a working Aye. Move it away, or choose another folder with -Dir."
    }

    # Beside its target, so that the last step is a rename.
    $work = Join-Path $Dir ".ay-install.$([Guid]::NewGuid())"
    try { $null = [IO.Directory]::CreateDirectory($work) } catch { throw "Cannot write in $Dir. Choose another folder with -Dir." }
    try {
        $listed = @(Get-Content -LiteralPath (Get-ReleaseFile 'SHA256SUMS')) -match "^[0-9a-f]{64} [ *]$name$"
        if (-not $listed) { throw "$Releases/SHA256SUMS does not list $name. Nothing was installed." }
        $download = Get-ReleaseFile $name
        if ((Get-FileHash -LiteralPath $download -Algorithm SHA256).Hash -ne $listed[0].Substring(0, 64)) {
            throw "The checksum of $name is wrong. Nothing was installed. Try again."
        }
        $new = Join-Path $work 'ay.exe'
        [IO.File]::Move($download, $new)
        if (-not $onWindows) { chmod 755 $new }
        if (-not (Test-Aye $new)) { throw "$name does not run here. Nothing was installed. Build ay with cargo install." }

        # Windows can rename a running program, but can neither replace nor delete it.
        $old = "$target.$([Guid]::NewGuid()).old"
        if ([IO.File]::Exists($target)) { [IO.File]::Move($target, $old) }
        try { [IO.File]::Move($new, $target) } finally {
            if (-not [IO.File]::Exists($target) -and [IO.File]::Exists($old)) { [IO.File]::Move($old, $target) }
        }
        Get-ChildItem -LiteralPath $Dir | Where-Object Name -Match '^ay\.exe\.[0-9a-f-]{36}\.old$' |
            Remove-Item -ErrorAction SilentlyContinue
    } finally {
        Remove-Item -LiteralPath $work -Recurse -Force -ErrorAction SilentlyContinue
    }

    "Installed $(& $target --version) as $target"
    if ($onWindows -and -not $NoPath) { Add-ToPath }
    $first = Get-Command ay -ErrorAction SilentlyContinue
    if (-not $first) {
        "Add $Dir to your PATH."
    } elseif ($first.Source -ne $target) {
        "Your PATH leads to $($first.Source) instead. Put $Dir before it."
    }
    ''
    '  ay demo     see it work, with no key'
    '  ay setup    add its other names, completions and man pages'
}
