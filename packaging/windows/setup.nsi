; Everything goes into one subfolder, with a list of its files. Only what is on that list is ever deleted, so the
; install folder may hold the user's own files.

Target amd64-unicode
SetCompressor @COMPRESSOR@
RequestExecutionLevel user
ManifestDPIAware true
AllowSkipFiles off

!include FileFunc.nsh
!include LogicLib.nsh
!include MUI2.nsh
!include WinVer.nsh

!define OURS "@FOLDER@"
!define PROGRAM "$INSTDIR\${OURS}\@TITLE@.exe"
!define UNINSTALLER "Uninstall @TITLE@.exe"
!define ENTRY "Software\Microsoft\Windows\CurrentVersion\Uninstall\@NAME@"
!define PROJECT "LabelStudioLite.Project"

Name "@TITLE@"
OutFile "@OUTPUT@"
BrandingText "@TITLE@ @VERSION@"
InstallDir "$LOCALAPPDATA\Programs\@TITLE@"
InstallDirRegKey HKCU "${ENTRY}" InstallLocation

VIProductVersion "@NUMBERS@"
VIAddVersionKey CompanyName "@PUBLISHER@"
VIAddVersionKey FileDescription "@TITLE@ Setup"
VIAddVersionKey FileVersion "@VERSION@"
VIAddVersionKey LegalCopyright "@PUBLISHER@"
VIAddVersionKey ProductName "@TITLE@"
VIAddVersionKey ProductVersion "@VERSION@"

!define MUI_ICON icon.ico
!define MUI_UNICON icon.ico
!define MUI_WELCOMEFINISHPAGE_BITMAP banner.bmp
!define MUI_DIRECTORYPAGE_TEXT_TOP "@TITLE@ is installed for you alone, and needs no administrator. \
    An earlier version is replaced. Your projects, models and settings stay as they are."
!define MUI_FINISHPAGE_RUN "${PROGRAM}"
!define MUI_UNCONFIRMPAGE_TEXT_TOP "@TITLE@ will be removed. Your projects, models and settings stay as they are."
!insertmacro MUI_PAGE_DIRECTORY
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English

!macro Refuse MESSAGE
    MessageBox MB_ICONSTOP "${MESSAGE}" /SD IDOK
    SetErrorLevel 2
    Abort
!macroend

!macro ChangePath ACTION FOLDER
    nsExec::Exec '"${FOLDER}\${OURS}\python.exe" -I "${FOLDER}\${OURS}\user_path.py" ${ACTION} "${FOLDER}\${OURS}\bin"'
    Pop $0
!macroend

!macro TellExplorer
    SendMessage ${HWND_BROADCAST} ${WM_SETTINGCHANGE} 0 "STR:Environment" /TIMEOUT=2000
    System::Call "shell32::SHChangeNotify(i 0x8000000, i 0, p 0, p 0)"
!macroend

; Removes the copy in the folder $R0, if there is one.
!macro RemoveCopy UN
Function ${UN}RemoveCopy
    ${IfNot} ${FileExists} "$R0\${OURS}\@LIST@"
        Return
    ${EndIf}
    ; Windows lets nobody write to a library that is in use.
    ${DoWhile} ${FileExists} "$R0\${OURS}\@PYTHON_DLL@"
        ClearErrors
        FileOpen $1 "$R0\${OURS}\@PYTHON_DLL@" a
        ${IfNot} ${Errors}
            FileClose $1
            ${Break}
        ${EndIf}
        ${IfNot} ${Cmd} `MessageBox MB_RETRYCANCEL|MB_ICONEXCLAMATION "Close @TITLE@ first." /SD IDCANCEL IDRETRY`
            SetErrorLevel 3
            Abort "@TITLE@ is running, so nothing was changed."
        ${EndIf}
    ${Loop}
    !insertmacro ChangePath remove $R0

    DetailPrint "Removing the program's files"
    SetDetailsPrint none
    ; NSIS's own reading makes a system call for each letter.
    StrCpy $2 "$R0\${OURS}\@LIST@"
    System::Call 'msvcrt::_wfopen(w r2, w "rb") p .r1'
    ${IfThen} $1 == 0 ${|} Abort "Could not read $2." ${|}
    ${Do}
        System::Call "msvcrt::fgetws(w .r2, i ${NSIS_MAX_STRLEN}, p r1) p .r3"
        ${IfThen} $3 == 0 ${|} ${Break} ${|}
        StrCpy $2 $2 -2
        StrCpy $3 $2 1 -1
        ${If} $3 == "\"
            RMDir "$R0\${OURS}\$2"  ; only if it is empty
        ${Else}
            Delete "$R0\${OURS}\$2"
        ${EndIf}
    ${Loop}
    System::Call "msvcrt::fclose(p r1)"
    Delete "$R0\${OURS}\@LIST@"
    Delete "$R0\${UNINSTALLER}"
    RMDir "$R0\${OURS}"
    ; A folder with another name is one that the user chose, and may have been there before.
    ${GetFileName} $R0 $2
    ${IfThen} $2 == "@TITLE@" ${|} RMDir $R0 ${|}
    SetDetailsPrint both
FunctionEnd
!macroend
!insertmacro RemoveCopy ""
!insertmacro RemoveCopy "un."

Function .onInit
    ${IfNot} ${AtLeastWin10}
        !insertmacro Refuse "@TITLE@ needs Windows 10 or later."
    ${EndIf}
FunctionEnd

Section
    ; Both are found out before an earlier version is touched.
    StrLen $0 $INSTDIR
    ${If} $0 > @LONGEST_FOLDER@
        !insertmacro Refuse "Choose a folder whose path has at most @LONGEST_FOLDER@ characters."
    ${EndIf}
    CreateDirectory $INSTDIR
    ClearErrors
    GetTempFileName $0 $INSTDIR
    ${If} ${Errors}
        !insertmacro Refuse "You cannot write to $INSTDIR. Choose another folder."
    ${EndIf}
    Delete $0

    ReadRegStr $R0 HKCU "${ENTRY}" InstallLocation
    ${IfThen} $R0 != "" ${|} Call RemoveCopy ${|}
    StrCpy $R0 $INSTDIR
    Call RemoveCopy

    ; The list and the uninstaller come first, so that an interrupted install can be removed too.
    SetOutPath "$INSTDIR\${OURS}"
    File "@LIST@"
    WriteUninstaller "$INSTDIR\${UNINSTALLER}"
    WriteRegStr HKCU "${ENTRY}" DisplayName "@TITLE@"
    WriteRegStr HKCU "${ENTRY}" DisplayVersion "@VERSION@"
    WriteRegStr HKCU "${ENTRY}" DisplayIcon "${PROGRAM}"
    WriteRegStr HKCU "${ENTRY}" Publisher "@PUBLISHER@"
    WriteRegStr HKCU "${ENTRY}" InstallLocation $INSTDIR
    WriteRegStr HKCU "${ENTRY}" UninstallString '"$INSTDIR\${UNINSTALLER}"'
    WriteRegStr HKCU "${ENTRY}" QuietUninstallString '"$INSTDIR\${UNINSTALLER}" /S'
    WriteRegDWORD HKCU "${ENTRY}" EstimatedSize @KILOBYTES@
    WriteRegDWORD HKCU "${ENTRY}" NoModify 1
    WriteRegDWORD HKCU "${ENTRY}" NoRepair 1

    DetailPrint "Copying the program's files"
    SetDetailsPrint none
    File /r "${OURS}/*"
    SetDetailsPrint both

    SetOutPath $PROFILE  ; the folder that the program starts in
    CreateShortcut "$SMPROGRAMS\@TITLE@.lnk" "${PROGRAM}"
    WriteRegStr HKCU "Software\Classes\.lslite" "" "${PROJECT}"
    WriteRegStr HKCU "Software\Classes\${PROJECT}" "" "@TITLE@ project"
    WriteRegStr HKCU "Software\Classes\${PROJECT}\DefaultIcon" "" "${PROGRAM},0"
    WriteRegStr HKCU "Software\Classes\${PROJECT}\shell\open\command" "" '"${PROGRAM}" "%1"'
    !insertmacro ChangePath add $INSTDIR
    !insertmacro TellExplorer
SectionEnd

Section Uninstall
    SetOutPath $TEMP
    StrCpy $R0 $INSTDIR
    Call un.RemoveCopy
    Delete "$SMPROGRAMS\@TITLE@.lnk"
    ReadRegStr $0 HKCU "Software\Classes\.lslite" ""
    ${IfThen} $0 == "${PROJECT}" ${|} DeleteRegKey HKCU "Software\Classes\.lslite" ${|}
    DeleteRegKey HKCU "Software\Classes\${PROJECT}"
    DeleteRegKey HKCU "${ENTRY}"
    !insertmacro TellExplorer
SectionEnd
