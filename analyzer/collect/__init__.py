"""Reading a live cluster into an archive that the analysis takes.

Every request is an HTTP GET that the user's own `oc` or `kubectl` makes. Of the analysis, this
package uses only the declared kinds; all else that the two share is the archive's layout.
"""
