/* The program behind the Start-menu entry. Python runs inside it, so the taskbar shows and pins it, not pythonw.exe. */

#include <Python.h>
#include <windows.h>

int wmain(int count, wchar_t **words)
{
    /* The worker is started from sys.executable, which must therefore be the Python beside this program. */
    static wchar_t python[32768];
    GetModuleFileNameW(NULL, python, ARRAYSIZE(python) - 16);
    wcscpy(wcsrchr(python, L'\\'), L"\\python.exe");

    PyConfig config;
    PyConfig_InitPythonConfig(&config);
    config.isolated = 1;
    config.parse_argv = 0;
    PyConfig_SetString(&config, &config.executable, python);
    PyConfig_SetString(&config, &config.run_module, L"labelstudio_lite_launch");
    PyConfig_SetArgv(&config, count, words);
    if (PyStatus_Exception(Py_InitializeFromConfig(&config))) {
        MessageBoxW(NULL, L"Some of its files are missing. Install it again.", L"@TITLE@", MB_ICONERROR);
        return 1;
    }
    return Py_RunMain();
}
