"""Reading students' written explanations, after Makatchev and VanLehn.

Text becomes facts, which are matched against a problem's deductive closure, and then classified.
"""
